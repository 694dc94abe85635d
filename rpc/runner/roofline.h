// A CPU's peak rates of arithmetic and of memory traffic. `threads` is the size of the pool.
#pragma once

#include "rpc/protocol.h"
#include "runtime/pool.h"

namespace hone {

// Measured with loops of the runner's own, so that the yardstick owes nothing to the code generator. Each
// rate is the best of a few tries. A multiply-add counts as two operations, and a copy counts both the bytes
// read and those written.
Roofline measure_roofline(hone_pool* pool, int threads);

// The times of those tries of the arithmetic loop, whose work is the same at every call.
Samples time_arithmetic(hone_pool* pool, int threads);

}  // namespace hone
