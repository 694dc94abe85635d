#include "frontend/ops/fixed_point.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "frontend/ops/elementwise.h"

namespace hone::ops {
namespace {

constexpr int kFractionBits = 31;

constexpr int kBitsOfDouble = 53;

// A constant that broadcasts against `x`.
Value data_for(const Value& x, const Shape& values, DType dtype) {
  return x.graph->integers(x.rank() == 0 ? Shape() : Shape{std::ssize(values)}, values, dtype);
}

// One number for each factor, as a constant along the last dimension of `x`.
Value column_of(const Value& x, const std::vector<FixedPoint>& factors, DType dtype,
                const std::function<int64_t(FixedPoint)>& part) {
  Shape values(factors.size());
  std::ranges::transform(factors, values.begin(), part);
  return data_for(x, values, dtype);
}

// Where sums are clamped before a 64-bit multiplication. The factor is at least 2^(exponent - 1), so a sum of
// 2^(18 - exponent) gives 2^17 or more, and saturates 16 bits anyway. In return, a fraction may have
// 44 + exponent bits and the product stays within 2^62.
int64_t limit_for(int exponent) {
  return int64_t{1} << std::clamp(18 - exponent, 0, 62);
}

// round(x * factor) as doubles give it, with a half going away from zero. The factor's 53 bits times x would
// overflow an i64, so they are split in two, and with rounding shifts
//
//   result = (|x| * high + (|x| * low >> low_bits)) >> (high_bits - exponent)
//
// The five columns hold the limit of |x|, high, low, and the two shifts less one.
Value rescale_in_doubles(const Value& x, const std::vector<double>& factors) {
  std::array<Shape, 5> columns;
  for (const double factor : factors) {
    const int exponent = to_fixed_point(factor).fraction == 0 ? -kFractionBits : std::ilogb(factor) + 1;
    const int high_bits = std::min(kFractionBits, 44 + exponent);
    const int low_bits = std::min(kBitsOfDouble - high_bits, 44 + exponent);
    const auto bits = static_cast<int64_t>(std::ldexp(factor, high_bits + low_bits - exponent));
    const std::array<int64_t, 5> own{limit_for(exponent), bits >> low_bits, bits % (int64_t{1} << low_bits),
                                     low_bits - 1, high_bits - 1 - exponent};
    for (size_t k = 0; k < own.size(); ++k) columns.at(k).push_back(own.at(k));
  }
  std::vector<Value> data;
  for (const Shape& column : columns) data.push_back(data_for(x, column, DType::I64));
  return x.graph->compute(x.shape, [&](const Indices& at) {
    const auto column = [&](size_t k) { return broadcast_at(data[k], at); };
    const auto rounded = [](const Expr& value, const Expr& bits_less_one) {
      return shift_right(shift_right(value, bits_less_one) + 1, 1);
    };
    const Expr size = min(apply(Op::Abs, {cast(DType::I64, x[at])}), column(0));
    const Expr result =
        cast(DType::I32, rounded(size * column(1) + rounded(size * column(2), column(3)), column(4)));
    return select(x[at] < 0, -result, result);
  });
}

}  // namespace

FixedPoint to_fixed_point(double factor) {
  require(factor < 0x1p30,
          "its scales are a factor of {} apart, which integers cannot hold; quantize the model again",
          factor);
  FixedPoint result;
  result.fraction = std::llround(std::ldexp(std::frexp(factor, &result.exponent), kFractionBits));
  // Rounding may carry the fraction up to 1, which an i32 cannot hold.
  if (result.fraction == int64_t{1} << kFractionBits) result = {result.fraction / 2, result.exponent + 1};
  return result.exponent < -kFractionBits ? FixedPoint() : result;
}

Value rescale(const Value& x, const std::vector<double>& factors, Rescaling how) {
  require(factors.size() == 1 || (x.rank() > 0 && std::ssize(factors) == x.shape.back()),
          "its weights' scales are not along its filters; quantize the model again");
  if (how == Rescaling::InDoubles) return rescale_in_doubles(x, factors);
  std::vector<FixedPoint> fixed(factors.size());
  std::ranges::transform(factors, fixed.begin(), to_fixed_point);
  if (how == Rescaling::Twice) return rescale_twice(x, fixed);

  // One rounding: the product is exact in 64 bits, and ((p >> (n - 1)) + 1) >> 1 is p / 2^n with a half going
  // up.
  const auto bits_of = [&](FixedPoint each) {
    return how == Rescaling::OnceWith15Bits ? 15 : std::min(kFractionBits, 44 + each.exponent);
  };
  const Value limits =
      column_of(x, fixed, DType::I64, [](FixedPoint each) { return limit_for(each.exponent); });
  const Value fractions = column_of(x, fixed, DType::I64, [&](FixedPoint each) {
    const int bits = bits_of(each);
    return std::min<int64_t>(
        std::llround(std::ldexp(static_cast<double>(each.fraction), bits - kFractionBits)),
        (int64_t{1} << bits) - 1);
  });
  const Value shifts =
      column_of(x, fixed, DType::I64, [&](FixedPoint each) { return bits_of(each) - 1 - each.exponent; });
  return x.graph->compute(x.shape, [&](const Indices& at) {
    const Expr sum = clamp(cast(DType::I64, x[at]), -broadcast_at(limits, at), broadcast_at(limits, at));
    return cast(DType::I32,
                shift_right(shift_right(sum * broadcast_at(fractions, at), broadcast_at(shifts, at)) + 1, 1));
  });
}

// fixed_mul() rounds first, with a half going up, and shift_round() again, with a half away from zero. So
// 5 * 0.25 gives 2: 5 * 0.5 rounds to 3, and 3 / 2 to 2. A positive exponent is applied before both, where it
// loses no bits.
Value rescale_twice(const Value& x, const std::vector<FixedPoint>& factors) {
  const bool grows = std::ranges::max(factors, {}, &FixedPoint::exponent).exponent > 0;
  const Value gains = column_of(x, factors, DType::I32,
                                [](FixedPoint each) { return int64_t{1} << std::max(each.exponent, 0); });
  const Value fractions = column_of(x, factors, DType::I32, [](FixedPoint each) { return each.fraction; });
  const Value shifts =
      column_of(x, factors, DType::I32, [](FixedPoint each) { return std::max(-each.exponent, 0); });
  return x.graph->compute(x.shape, [&](const Indices& at) {
    return shift_round(
        fixed_mul(grows ? x[at] * broadcast_at(gains, at) : x[at], broadcast_at(fractions, at)),
        broadcast_at(shifts, at));
  });
}

Value offset_and_clamp(const Value& x, const Value& zero_point, Interval range) {
  const Value offset = converted(zero_point, DType::I32);
  const Value lo = data_for(x, {range.lo}, DType::I32);
  const Value hi = data_for(x, {range.hi}, DType::I32);
  return x.graph->compute(x.shape, [&](const Indices& at) {
    return cast(zero_point.dtype,
                clamp(x[at] + broadcast_at(offset, at), broadcast_at(lo, at), broadcast_at(hi, at)));
  });
}

// Each term is brought to the sum's scale with 22 - exponent bits of fraction. A byte less its zero point is
// below 2^8 in size, so 22 spare bits keep each term below 2^30 and their sum within i32.
std::optional<Value> add_bytes(const Value& a, const Scaling& of_a, const Value& b, const Scaling& of_b,
                               const Scaling& of_sum) {
  constexpr int kSpareBits = 22;
  const double unit = of_sum.only_scale();
  const int exponent = std::ilogb(std::max(of_a.only_scale(), of_b.only_scale()) / unit) + 1;
  if (std::abs(exponent) > 8) return std::nullopt;
  const auto scaled = [&](const Value& x, const Scaling& scaling) {
    const int64_t fraction = std::min<int64_t>(
        std::llround(std::ldexp(scaling.only_scale() / unit, kFractionBits - exponent)), INT32_MAX);
    const Value difference =
        zip(converted(x, DType::I32), converted(scaling.zero_point, DType::I32), Op::Sub);
    return zip(difference, data_for(x, {fraction}, DType::I32), [](const Expr& value, const Expr& factor) {
      return fixed_mul(value * (1 << kSpareBits), factor);
    });
  };
  const Value scaled_a = scaled(a, of_a);
  const Value sum = zip(scaled_a, scaled(b, of_b), Op::Add);
  return offset_and_clamp(zip(sum, data_for(sum, {kSpareBits - exponent}, DType::I32), shift_round),
                          of_sum.zero_point, limits_of(of_sum.zero_point.dtype));
}

}  // namespace hone::ops
