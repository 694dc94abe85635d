#pragma once

#include "rpc/protocol.h"
#include "runtime/pool.h"

namespace hone {

// Measured with loops of the runner's own, so that the yardstick owes nothing to the code generator.
Roofline measure_roofline(hone_pool* pool, int threads);

Samples time_arithmetic(hone_pool* pool, int threads);

}  // namespace hone
