// The client's side of gRPC. It runs as `hone-agent --connect`, and to `hone` it looks like any other runner.
#pragma once

#include <optional>
#include <string>

#include "rpc/agent/credentials.h"

namespace hone {

// Stands for an agent's runner on the standard streams, until they close or the runner ends. Gives the
// runner's status, and throws Failure if the agent refuses or cannot be reached.
int relay_to_agent(const std::string& address, const std::optional<Credentials>& credentials);

}  // namespace hone
