// The device's side of gRPC. Each client gets a runner of its own, and their requests take turns, so that no
// client's kernel runs while another's is timed.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "rpc/agent/credentials.h"

namespace hone {

struct AgentOptions {
  std::string address;
  std::optional<Credentials> credentials;
  std::vector<std::string> runner;  // The command.
  std::filesystem::path folder;     // For uploads.
  uint64_t max_upload_bytes = 0;
  std::chrono::seconds lease;  // A client that answers no ping for this long loses its runner.
};

// Prints the address, and serves until SIGINT or SIGTERM. Throws InputError for an address beyond loopback
// without credentials.
void serve(const AgentOptions& options);

}  // namespace hone
