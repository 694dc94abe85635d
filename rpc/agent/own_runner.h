// Where an agent gets its runner.
#pragma once

#include <filesystem>

namespace hone {

// The runner that an agent starts unless told otherwise. An agent for a board carries those of all Arm
// systems, so that it is one file to copy, and writes the one that fits into `folder`. Any other has one
// beside it. Throws Failure.
std::filesystem::path own_runner(const std::filesystem::path& folder);

}  // namespace hone
