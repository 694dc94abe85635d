// The device's cores. `root` is where proc/ and sys/ are; it is empty outside tests.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rpc/protocol.h"

namespace hone {

// What /proc/cpuinfo says of a core, and what it says only of others or of all.
using CoreFacts = std::map<std::string, std::string>;
CoreFacts facts_of(int core, const std::string& root = "");

// Those that this process may run on. A phone turns idle cores off, so if any are, it is kept busy for a
// moment first.
std::vector<int> allowed_cores();

// Those that are plugged in and turned off.
std::vector<int> offline_cores(const std::string& root = "");

// Groups those of `cores` that are online by their kind and speed, the fastest first.
std::vector<Cluster> clusters_of(const std::vector<int>& cores, const std::string& root = "");

// Confines this thread, and those it starts. Throws std::runtime_error if the system refuses any of the
// cores.
void pin_to_cores(const std::vector<int>& cores);

}  // namespace hone
