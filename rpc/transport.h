// The four ways to a runner: local, gRPC, ssh and adb. Each is a process on this machine that speaks the
// runner's frames on its standard streams, so the client treats them all alike.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "rpc/child.h"

namespace hone {

enum class Transport : uint8_t {
  Direct,  // The command is the runner, or relays to one.
  Ssh,
  Adb
};

// How to start a runner on one device. It holds no connection, and can be used again after a loss.
struct Endpoint {
  std::string address;               // For messages.
  std::vector<std::string> command;  // For ssh and adb, its start: the program and the device.
  Transport transport = Transport::Direct;
  std::filesystem::path programs;     // The folder of Hone's programs, with the runners.
  int pointer_bits = 0;               // Of the runner, where the device runs both; 0 is its shell's.
  Deadline cutoff = Deadline::max();  // See Child.
};

// A runner that this command starts.
inline Endpoint command_endpoint(std::string address, std::vector<std::string> command) {
  return {std::move(address), std::move(command)};
}

// Whether the text is meant as an address, as opposed to a device's name in a log.
bool is_address(std::string_view text);

// `address` is local, grpc://HOST:PORT, ssh://[USER@]HOST[:PORT] or adb://SERIAL, or this throws InputError.
// `programs` is the folder of Hone's programs, and `credentials` may name what `hone-agent
// --make-credentials` wrote for clients.
Endpoint endpoint_at(const std::string& address, const std::filesystem::path& programs,
                     const std::string& credentials);

// What comes before a runner starts on another machine. Each is told, with what was found, once it is done.
enum class Preparation : uint8_t { Connect, Copy };
using PreparationListener = std::function<void(Preparation, const std::string& found)>;

// Starts a fresh runner. Throws ChildLost if the device cannot be reached, and Failure if trying again is no
// use.
std::unique_ptr<Child> start_runner(const Endpoint& endpoint, const PreparationListener& listener);

// What to do about these words of ssh's or adb's; empty if they are not known.
std::string remedy_for(const Endpoint& endpoint, std::string_view words);

}  // namespace hone
