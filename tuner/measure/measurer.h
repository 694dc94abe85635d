#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/records.h"
#include "rpc/client.h"
#include "support/error.h"
#include "tuner/build/worker.h"
#include "tuner/measure/device.h"
#include "tuner/verify/reference.h"

namespace hone {

// Candidate code, as a worker built it.
using Kernel = std::shared_ptr<const Built>;

// A task as the measurer knows it. Its address identifies it.
struct TestCase {
  const Task* task = nullptr;
  Kernel plain;
  std::vector<Bytes> samples;  // Real inputs, if there are any.
  // Set by Measurer::establish().
  AddTask tensors;
  std::vector<OutputSummary> outputs;
  double plain_ms = 0;
  Evidence evidence = Evidence::NotFinite;
  bool is_constant = false;  // It gave one and the same value on all inputs.
};

struct Verdict {
  Status status = Status::Ok;
  std::string message;
  double ms = 0;  // Of the one checked run.
};

Verdict verdict_on(const ChildLost& lost);

// No kernel of a task can be verified or timed, though those of other tasks may.
class Untunable : public std::runtime_error {
 public:
  Untunable(std::string_view stage, std::string_view cause)
      : std::runtime_error(fmt::format("{}: {}", stage, cause)) {}
};

// A device has not come back, or is no longer to be trusted.
class DeviceGone : public std::runtime_error {
 public:
  DeviceGone(const Endpoint& endpoint, std::string_view cause)
      : std::runtime_error(cause.starts_with(endpoint.address)
                               ? std::string(cause)
                               : fmt::format("{}: {}", endpoint.address, cause)),
        address_(endpoint.address) {}
  const std::string& address() const { return address_; }

 private:
  std::string address_;
};

// What a runner is to measure on.
struct RunnerSetup {
  Isa isa;
  CoreChoice cores;  // With the threads.
  // Readies a fresh runner, as the back end needs it.
  std::function<void(RunnerClient&)> prepare = [](RunnerClient&) {};
  int64_t model_weight_bytes =
      0;  // What passes through the caches between two uses of a weight; 0 if they stay warm.
};

// How a measurer gets a runner, and another after each loss.
struct Connection {
  Endpoint endpoint;
  RunnerSetup setup;
  // Waits a moment, or gives false. It is told how many seconds the device has been away.
  std::function<bool(double)> waits = [](double) { return false; };
};

// Whether an operation is done again when the link drops or the runner is killed during it. It is not for a
// candidate, which may be the cause.
enum class OnLoss : uint8_t { Repeat, Blame };

// A runner with a memory: it puts back whatever a crash, a reboot or the limit on memory took away. Any
// function may throw DeviceGone.
class Measurer {
 public:
  // Connects at once, and throws Failure if it cannot.
  explicit Measurer(Connection connection);

  const DeviceReport& device() const { return device_; }
  Deadline cutoff() const { return connection_.endpoint.cutoff; }
  double time_arithmetic();
  Roofline measure_roofline();

  // Picks the inputs on which the plain kernel's output proves the most, and checks it against the evaluator.
  // Throws Untunable.
  void establish(TestCase& test_case);

  // A kernel that is wrong, crashes or hangs gives a verdict, and the measurer goes on.
  Verdict check(const TestCase& test_case, const Kernel& kernel, OnLoss on_loss);

  // Runs a kernel that has passed check() on other inputs. Gives where it departs from what is expected, or
  // an empty string.
  std::string departure_on(const Task& task, const Kernel& kernel, Expectation& expected);

  // For each kernel, which has passed check(), a sample from each round. Kernels that do not fit the device's
  // memory together are loaded in turn. Throws ChildLost, and goes on.
  std::vector<std::vector<double>> time(const TestCase& test_case, const std::vector<Kernel>& kernels,
                                        int rounds, OnLoss on_loss);

  // Frees the device's memory for the test_case's other kernels.
  void keep_only(const TestCase& test_case, const Kernel& kept);

 private:
  struct Resident {
    const TestCase* test_case;
    int64_t id;
    int64_t bytes;  // With its kernels.
    std::map<Kernel, int64_t> kernels;
  };

  RunnerClient& runner();
  void reset();
  template <typename Action>
  auto attempt(OnLoss on_loss, const Action& action);
  void find_inputs(TestCase& test_case);
  CheckResult admit(const TestCase& test_case);
  Resident& resident(const TestCase& test_case);
  int64_t id_of(Resident& resident, const Kernel& kernel, const std::vector<Kernel>& in_use = {});

  int64_t bytes_of(const Kernel& kernel) const;
  int64_t held_bytes() const;
  // Evicts other tasks, and if that is not enough the kernels of `current` that are not `in_use`. Throws
  // NoRoom.
  void make_room(int64_t bytes, Resident* current, const std::vector<Kernel>& in_use);
  void drop_kernels(Resident& resident, const std::vector<Kernel>& kept);
  std::vector<std::vector<double>> time_together(const TestCase& test_case,
                                                 const std::vector<Kernel>& kernels, int rounds);
  void evict(std::list<Resident>::iterator which);

  Connection connection_;
  int threads_;
  std::optional<RunnerClient> runner_;
  DeviceReport device_;
  std::list<Resident> residents_;  // The most recently used first.
  int64_t next_id_ = 1;
  int64_t usable_bytes_;
  int64_t cold_bytes_ = 0;
  int64_t loaded_code_bytes_ = 0;  // Since the runner started.
};

}  // namespace hone
