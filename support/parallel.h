#pragma once

#include <cstddef>
#include <functional>

namespace hone {

// The host's cores that this process may use, up to a number past which more would only take memory.
size_t host_workers();

// Calls `action` for each number below `count`, on up to host_workers() threads, which `worker` counts.
// Passes on an exception.
void for_each_in_parallel(size_t count, const std::function<void(size_t number, size_t worker)>& action);

}  // namespace hone
