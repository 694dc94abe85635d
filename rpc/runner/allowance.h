// How much of its machine the runner may use. `root` is where proc/ and sys/ are; it is empty outside tests.
#pragma once

#include <cstdint>
#include <string>

namespace hone {

// What it can still allocate without swapping or being ended: the least that the system, its control groups
// and its own limits leave. 0 if nothing tells.
int64_t free_memory_bytes(const std::string& root = "");

// For a buffer that may as well be smaller: `wanted`, or on a small device a sixth of the free memory, in
// whole MiB.
int64_t affordable_bytes(int64_t wanted);

// What a further thread takes of the free memory. Only the process's own limits count a stack that is hardly
// touched.
int64_t thread_bytes();

// How many cores' worth of time its control groups grant; 0 if they set no limit.
double quota_cores(const std::string& root = "");

// Makes sure that a kernel gone wrong takes down the runner, not the device.
void limit_resources();

}  // namespace hone
