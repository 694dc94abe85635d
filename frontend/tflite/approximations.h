// Where TFLite's reference kernels approximate a function in 16 bits, and so are steps away from its true
// value.
#pragma once

#include "frontend/ops/quantization.h"

namespace hone {

// For ops::look_up().
Value hard_swish_table(const ops::Scaling& input, const ops::Scaling& output);

// Along the last dimension, in steps of 2^-15. `scale` includes beta.
Value softmax_of_int16(const Value& x, double scale);

// For an int16, through 512 straight pieces.
Value function_of_int16(const Value& x, const std::function<float(float)>& function, float input_scale,
                        float output_scale);

// For an int16, through a table of the sigmoid; the result is in steps of 2^-15.
Value tanh_of_int16(const Value& x, float scale);
Value sigmoid_of_int16(const Value& x, float scale);

// The power of two that a scale is, as near as TFLite asks.
std::optional<int> exponent_of(float scale);

}  // namespace hone
