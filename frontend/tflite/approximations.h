// Where TFLite's reference kernels approximate a function in 16 bits, they are some steps away from its true
// value. These repeat the approximations, so that the results match bit for bit.
#pragma once

#include "frontend/ops/quantization.h"

namespace hone {

// The result of HARD_SWISH for each of the 256 bytes, for ops::look_up().
Value hard_swish_table(const ops::Scaling& input, const ops::Scaling& output);

// Along the last dimension, in steps of 2^-15. `scale` includes beta.
Value softmax_of_int16(const Value& x, double scale);

// For an int16, through 512 straight pieces.
Value function_of_int16(const Value& x, const std::function<float(float)>& function, float input_scale,
                        float output_scale);

// For an int16, through a table of the sigmoid; the result is in steps of 2^-15.
Value tanh_of_int16(const Value& x, float scale);
Value sigmoid_of_int16(const Value& x, float scale);

// The n for which a scale is 2^n, to within 0.001 in the exponent; nothing if there is none.
std::optional<int> exponent_of(float scale);

}  // namespace hone
