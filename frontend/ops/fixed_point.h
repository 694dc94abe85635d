// Changing the scale of integers without floats. All scalings here are constant.
#pragma once

#include "frontend/ops/quantization.h"

namespace hone::ops {

// fraction / 2^31 * 2^exponent, with the fraction from 2^30 on; or 0 for what is below 2^-32.
struct FixedPoint {
  int64_t fraction = 0;
  int exponent = 0;
};
FixedPoint to_fixed_point(double factor);

// The ways in which TFLite's kernels round; docs/quantized.md spells them out.
enum class Rescaling : uint8_t {
  Twice,  // For i32 only.
  Once,
  OnceWith15Bits,
  InDoubles,
};

// x times one factor, or one for each index of its last dimension. Gives i32, which is right as far as 16
// bits reach.
Value rescale(const Value& x, const std::vector<double>& factors, Rescaling how = Rescaling::Twice);

// The same for factors that are in fixed point already, rounding twice.
Value rescale_twice(const Value& x, const std::vector<FixedPoint>& factors);

// x + the zero point, within `range` and in the zero point's type.
Value offset_and_clamp(const Value& x, const Value& zero_point, Interval range);

// The sum of two tensors of bytes, right to a millionth of a step before it is rounded. Nothing if the scales
// are too far apart for that.
std::optional<Value> add_bytes(const Value& a, const Scaling& of_a, const Value& b, const Scaling& of_b,
                               const Scaling& of_sum);

}  // namespace hone::ops
