// --target cpu+opencl: a model's tasks are tuned on both processors, and each step runs where that makes the
// whole fastest. The records are those of the two back ends, beside the times of hand-overs.
#pragma once

#include "backends/backend.h"

namespace hone {

const Backend& split_backend();

}  // namespace hone
