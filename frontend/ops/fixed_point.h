// Changing the scale of integers without floats. All scalings here are constant.
#pragma once

#include "frontend/ops/quantization.h"

namespace hone::ops {

// A real factor as fraction / 2^31 * 2^exponent, with the fraction in [2^30, 2^31). For example, 0.375 is
// {0x60000000, -1}. A factor below 2^-32 is {0, 0}.
struct FixedPoint {
  int64_t fraction = 0;
  int exponent = 0;
};

// Rounds a factor that is not negative. Throws InputError from 2^30 on.
FixedPoint to_fixed_point(double factor);

// The ways in which TFLite's kernels round; docs/quantized.md spells them out.
enum class Rescaling : uint8_t {
  Twice,           // After the multiplication, and again after the shift. For i32 only.
  Once,            // After an exact 64-bit product, with a half going up.
  OnceWith15Bits,  // The same, with the fraction rounded to 15 bits first.
  InDoubles,       // As a product of doubles would, with a half going away from zero.
};

// The rounded product of x and one factor, or one for each index of its last dimension. It gives i32, but is
// meant to be saturated to at most 16 bits: a result beyond that range may be cut short.
Value rescale(const Value& x, const std::vector<double>& factors, Rescaling how = Rescaling::Twice);

// The same for factors that are in fixed point already, rounding twice.
Value rescale_twice(const Value& x, const std::vector<FixedPoint>& factors);

// x + the zero point, within `range` and in the zero point's type.
Value offset_and_clamp(const Value& x, const Value& zero_point, Interval range);

// The quantized sum of two tensors of bytes with uniform scalings. It keeps at least 14 bits below the
// result's step until it rounds, with a half going away from zero. Gives nothing if the greater input scale
// and the sum's are more than about 2^8 apart.
std::optional<Value> add_bytes(const Value& a, const Scaling& of_a, const Value& b, const Scaling& of_b,
                               const Scaling& of_sum);

}  // namespace hone::ops
