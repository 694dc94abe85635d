#pragma once

#include <string>
#include <vector>

#include "rpc/protocol.h"

namespace hone {

DeviceReport describe_device();

// Groups these cores by what proc/ and sys/ under `root` say of them, the fastest first.
std::vector<Cluster> clusters_of(const std::vector<int>& cores, const std::string& root);

// Confines this thread, and those it starts. Throws std::runtime_error if the system refuses.
void pin_to_cores(const std::vector<int>& cores);

// Makes sure that a kernel gone wrong takes down the runner, not the device.
void limit_resources();

}  // namespace hone
