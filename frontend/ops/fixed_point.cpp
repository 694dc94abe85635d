#include "frontend/ops/fixed_point.h"

#include <algorithm>
#include <cmath>

#include "frontend/ops/elementwise.h"

namespace hone::ops {
namespace {

constexpr int kFractionBits = 31;

// A constant that broadcasts against `x`.
Value data_for(const Value& x, const Shape& values, DType dtype) {
  return x.graph->integers(x.rank() == 0 ? Shape() : Shape{std::ssize(values)}, values, dtype);
}

}  // namespace

FixedPoint to_fixed_point(double factor) {
  require(factor < 0x1p30,
          "its scales are a factor of {} apart, which integers cannot hold; quantize the model again",
          factor);
  FixedPoint result;
  result.fraction = std::llround(std::ldexp(std::frexp(factor, &result.exponent), kFractionBits));
  if (result.fraction == int64_t{1} << kFractionBits) result = {result.fraction / 2, result.exponent + 1};
  return result.exponent < -kFractionBits ? FixedPoint() : result;
}

Value rescale(const Value& x, const std::vector<double>& factors, Rescaling how) {
  require(factors.size() == 1 || (x.rank() > 0 && std::ssize(factors) == x.shape.back()),
          "its weights' scales are not along its filters; quantize the model again");
  const auto column = [&](const std::function<int64_t(FixedPoint)>& part) {
    Shape values;
    for (const double factor : factors) values.push_back(part(to_fixed_point(factor)));
    return data_for(x, values, how == Rescaling::Twice ? DType::I32 : DType::I64);
  };
  if (how != Rescaling::Twice) {
    // A sum past `limits` saturates 16 bits anyway, and below them its product with the fraction fits.
    const auto bits_of = [&](FixedPoint each) {
      return how == Rescaling::OnceWith15Bits ? 15 : std::min(kFractionBits, 44 + each.exponent);
    };
    const Value limits =
        column([](FixedPoint each) { return int64_t{1} << std::max(18 - each.exponent, 0); });
    const Value fractions = column([&](FixedPoint each) {
      const int bits = bits_of(each);
      return std::min<int64_t>(
          std::llround(std::ldexp(static_cast<double>(each.fraction), bits - kFractionBits)),
          (int64_t{1} << bits) - 1);
    });
    const Value shifts = column([&](FixedPoint each) { return bits_of(each) - 1 - each.exponent; });
    return x.graph->compute(x.shape, [&](const Indices& at) {
      const Expr sum = clamp(cast(DType::I64, x[at]), -broadcast_at(limits, at), broadcast_at(limits, at));
      return cast(
          DType::I32,
          shift_right(shift_right(sum * broadcast_at(fractions, at), broadcast_at(shifts, at)) + 1, 1));
    });
  }
  const bool grows = to_fixed_point(std::ranges::max(factors)).exponent > 0;
  const Value gains = column([](FixedPoint each) { return int64_t{1} << std::max(each.exponent, 0); });
  const Value fractions = column([](FixedPoint each) { return each.fraction; });
  const Value shifts = column([](FixedPoint each) { return std::max(-each.exponent, 0); });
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
