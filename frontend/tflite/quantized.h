// TFLite's operators on quantized tensors, with the rounding of its reference kernels.
#pragma once

#include "frontend/tflite/call.h"

namespace hone {

// Lowers any call, quantized or not. In order of preference, an operator works on the integers, becomes a
// table, or computes in floats between dequantizing and quantizing.
std::vector<Value> lower_with_scalings(const TfliteOperators& table, const std::string& name,
                                       const TfliteCall& call);

// The output, from channels-last sums of products of input `data` and the weights.
Value requantized(const TfliteCall& call, size_t data, const Value& sums, tfl::Activation activation,
                  bool rounds_once = false);

// The integers that a fused activation leaves.
Interval range_after(tfl::Activation activation, const ops::Scaling& scaling);

}  // namespace hone
