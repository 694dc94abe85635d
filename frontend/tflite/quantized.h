// TFLite's operators on quantized tensors, with the rounding of its reference kernels.
#pragma once

#include "frontend/ops/fixed_point.h"
#include "frontend/tflite/call.h"

namespace hone {

// Lowers any call, quantized or not. In order of preference, an operator works on the integers, becomes a
// table, or computes in floats between dequantizing and quantizing.
std::vector<Value> lower_with_scalings(const TfliteOperators& table, const std::string& name,
                                       const TfliteCall& call);

// The quantized output, from channels-last sums of products of input `data` and the weights. Each channel's
// factor is data scale * weights' scale / output scale. Sums of i64 cannot round twice, and take
// OnceWith15Bits instead.
Value requantized(const TfliteCall& call, size_t data, const Value& sums, tfl::Activation activation,
                  ops::Rescaling how = ops::Rescaling::Twice);

// The integers that a fused activation leaves.
Interval range_after(tfl::Activation activation, const ops::Scaling& scaling);

// What the integer kernels share. They are for calls whose first input is quantized.

// An input less its zero point, as i32.
Value centred_input(const TfliteCall& call, size_t number);
// Adds the output's zero point, and saturates.
Value to_output(const TfliteCall& call, const Value& x, tfl::Activation activation = tfl::Activation::NONE);

// By operator name, the lowerings that repeat a reference kernel's integer arithmetic.
using IntegerKernels = std::map<std::string, std::function<Value(const TfliteCall&)>>;
void add_integer_functions(IntegerKernels& kernels);   // Of one element, or of one from each of two tensors.
void add_integer_reductions(IntegerKernels& kernels);  // Those that combine several.

}  // namespace hone
