// Typed calls of the protocol (rpc/protocol.h), as the host makes them.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "ir/task.h"
#include "rpc/protocol.h"
#include "rpc/transport.h"
#include "support/error.h"

namespace hone {

// No runner could be started on a device. The cause may be temporary.
class Unreachable : public Failure {
 public:
  using Failure::Failure;
};

// The host's end of one hone-runner. It makes one call at a time. What was added to a runner is lost with it,
// so after ChildLost the caller needs a new client, and must add everything again.
class RunnerClient {
 public:
  static constexpr std::chrono::milliseconds kUsualTimeout = std::chrono::minutes(2);

  // Throws Unreachable, or another Failure.
  explicit RunnerClient(
      const Endpoint& endpoint, const PreparationListener& listener = [](Preparation, const std::string&) {});

  const DeviceReport& device() const { return device_; }

  // Throws Failure if the runner refuses, and ChildLost if it dies or runs out of time.
  template <Message Body>
  Body::Reply call(const Body& body, std::chrono::milliseconds timeout = kUsualTimeout) {
    return decode<typename Body::Reply>(exchange({Body::kCall, encode(body), timeout.count()}));
  }

  // Is given each of a response's notices, before call() returns or throws.
  std::function<void(const std::string&)> on_notice = [](const std::string&) {};

 private:
  std::string exchange(const Request& request);

  std::unique_ptr<Child> child_;
  DeviceReport device_;
};

// A task's tensors, with seeded inputs. Those that declare no range take `usual` if they are floats.
AddTask describe_tensors(const Task& task, ValueRange usual, uint64_t seed);

}  // namespace hone
