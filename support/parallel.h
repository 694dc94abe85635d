// Parallel loops on the host. Kernels use runtime/pool.h instead.
#pragma once

#include <cstddef>
#include <functional>

namespace hone {

// The host's cores that this process may use, up to a number past which more would only take memory.
size_t host_workers();

// Calls `action` for each number below `count`, on up to host_workers() threads. No two calls with the same
// `worker` overlap, so it can index state of a thread's own. An exception stops only its thread, and is
// passed on once the others have finished.
void for_each_in_parallel(size_t count, const std::function<void(size_t number, size_t worker)>& action);

}  // namespace hone
