// The four ways to a runner. Each is a process on this machine that speaks the runner's frames.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "rpc/child.h"

namespace hone {

struct Endpoint {
  std::string address;  // For messages.
  // Starts a fresh runner. Throws ChildLost if the device cannot be reached, and Failure if trying again is
  // no use.
  std::function<std::unique_ptr<Child>()> connect;
};

// A runner that this command starts.
Endpoint command_endpoint(std::string address, std::vector<std::string> command);

// Whether the text is meant as an address, as opposed to a device's name in a log.
bool is_address(std::string_view text);

// `address` is local, grpc://HOST:PORT, ssh://[USER@]HOST[:PORT] or adb://SERIAL, or this throws InputError.
// `programs` is the folder of Hone's programs, and `credentials` may name what `hone-agent
// --make-credentials` wrote for clients.
Endpoint endpoint_at(const std::string& address, const std::filesystem::path& programs,
                     const std::string& credentials);

}  // namespace hone
