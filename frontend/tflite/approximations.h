// Where TFLite's reference kernels approximate a function in 16 bits, and so are steps away from its true
// value.
#pragma once

#include "frontend/ops/quantization.h"

namespace hone {

// For ops::look_up().
Value hard_swish_table(const ops::Scaling& input, const ops::Scaling& output);

// Along the last dimension, in steps of 2^-15. `scale` includes beta.
Value softmax_of_int16(const Value& x, double scale);

}  // namespace hone
