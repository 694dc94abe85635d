#include "frontend/tflite/approximations.h"

#include <algorithm>
#include <cmath>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/fixed_point.h"
#include "frontend/ops/reductions.h"

namespace hone {
namespace {

constexpr int kOne = 1 << 15;

int64_t saturated(int64_t value) {
  return std::clamp<int64_t>(value, INT16_MIN, INT16_MAX);
}
int64_t fraction_in_16_bits(ops::FixedPoint factor) {
  return saturated((factor.fraction + kOne) >> 16);
}
int64_t times_fraction(int64_t value, ops::FixedPoint factor) {
  return floor_div(value * fraction_in_16_bits(factor) + kOne / 2, kOne);
}
int64_t halved(int64_t value, int times) {
  return std::llround(std::ldexp(static_cast<double>(value), -std::max(times, 0)));
}

// `function` from `first` to `last` in 512 straight pieces, each moved so that it errs as much at its ends as
// in its middle. The argument is an int16 over that range, as an i32; the result is in steps of 2^-15.
Value interpolated(const Value& x, float (*function)(float), float first, float last) {
  constexpr int kPieces = 512;
  constexpr int kBitsInPiece = 7;
  const float width = (last - first) / kPieces;
  const auto steps_at = [&](float place) { return function(first + place * width) * kOne; };
  Shape knots;
  for (int piece = 0; piece <= kPieces; ++piece) {
    const auto place = static_cast<float>(piece);
    const float own = std::round(steps_at(place));
    const float error =
        piece == kPieces ? 0
                         : std::round((steps_at(place + 1) + own) / 2) - std::round(steps_at(place + 0.5F));
    knots.push_back(saturated(std::llround(own - std::round(error / 2))));
  }
  const Value table = x.graph->integers({kPieces + 1}, knots, DType::I32);
  return ops::map(x, [&](const Expr& value) {
    const Expr place = clamp(value, INT16_MIN, INT16_MAX) + kOne;
    const Expr piece = place / (1 << kBitsInPiece);
    const Expr slope = table[{piece + 1}] - table[{piece}];
    return table[{piece}] +
           shift_right(slope * (place % (1 << kBitsInPiece)) + (1 << kBitsInPiece) / 2, kBitsInPiece);
  });
}

}  // namespace

// x times a gate that runs from 0 at -3 to 1 at 3.
Value hard_swish_table(const ops::Scaling& input, const ops::Scaling& output) {
  constexpr int kFineness = 128;
  const float fine_scale = input.only_scale() / kFineness;
  const ops::FixedPoint to_output = ops::to_fixed_point(fine_scale / output.only_scale());
  const ops::FixedPoint to_gate = ops::to_fixed_point(fine_scale / (3.0F / kOne));
  require(to_output.exponent <= 0,
          "its output's scale is too fine for its input's; quantize the model again");
  const Interval bytes = limits_of(input.zero_point.dtype);
  const Interval range = limits_of(output.zero_point.dtype);
  Shape table;
  for (int64_t byte = bytes.lo; byte <= bytes.hi; ++byte) {
    const int64_t fine = (byte - input.only_zero_point()) * kFineness;
    const int64_t signed_gate =
        to_gate.exponent > 0
            ? saturated(2 * times_fraction(saturated(fine << (to_gate.exponent - 1)), to_gate))
            : halved(times_fraction(fine, to_gate), -to_gate.exponent);
    const int64_t gated = (signed_gate + kOne) / 2 * times_fraction(fine, to_output) / kOne;
    table.push_back(
        std::clamp(halved(gated, -to_output.exponent) + output.only_zero_point(), range.lo, range.hi));
  }
  return input.scale.graph->integers({bytes.extent()}, table, output.zero_point.dtype);
}

Value softmax_of_int16(const Value& x, double scale) {
  constexpr float kReach = 10;
  const Value wide = ops::converted(x, DType::I32);
  const Value gaps = ops::rescale(ops::zip(wide, ops::reduce(Reduce::Max, wide, {-1}), Op::Sub),
                                  {scale / (kReach / 65535.0)});
  const Value powers = interpolated(
      ops::map(gaps, [](const Expr& gap) { return gap + INT16_MAX; }), [](float at) { return std::exp(at); },
      -kReach, 0);
  const Value sums = ops::reduce(Reduce::Sum, powers, {-1});

  // A sum is 2^bits times something from 1 to 2, whose inverse is looked up.
  const Value bits = x.graph->reduce(Reduce::Sum, sums.shape, {30}, [&](const Indices& at) {
    return cast(DType::I32, shift_right(sums[{at.begin(), at.end() - 1}], at.back() + 1) > 0);
  });
  const auto over_power = [](const Expr& value, const Expr& exponent) {
    return cast(DType::I32, shift_right(shift_right(value, cast(DType::I64, exponent - 1)) + 1, 1));
  };
  const Value mantissas = ops::zip(sums, bits, [&](const Expr& sum, const Expr& exponent) {
    return over_power(cast(DType::I64, sum) * (2 * kOne), exponent) - 3 * kOne;
  });
  const Value inverses = interpolated(mantissas, [](float at) { return 1 / (1 + at); }, 0, 1);
  return ops::zip(ops::zip(powers, inverses, Op::Mul), bits, [&](const Expr& product, const Expr& exponent) {
    return cast(DType::I16, clamp(over_power(cast(DType::I64, product), exponent), 0, INT16_MAX));
  });
}

}  // namespace hone
