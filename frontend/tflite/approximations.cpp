#include "frontend/tflite/approximations.h"

#include <algorithm>
#include <cmath>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/fixed_point.h"
#include "frontend/ops/reductions.h"
#include "ir/evaluation/scalar.h"

namespace hone {
namespace {

// An int16 with 15 bits of fraction counts this as 1.
constexpr int kOne = 1 << 15;

int64_t saturated(int64_t value) {
  return std::clamp<int64_t>(value, INT16_MIN, INT16_MAX);
}
int64_t saturated_float(float value) {
  return convert(DType::F32, DType::I16, {.real = value}).integer;
}
int64_t fraction_in_16_bits(ops::FixedPoint factor) {
  return saturated((factor.fraction + kOne) >> 16);
}
// Multiplies by the factor's fraction, rounded to 16 bits. The caller applies its exponent.
int64_t times_fraction(int64_t value, ops::FixedPoint factor) {
  return floor_div(value * fraction_in_16_bits(factor) + kOne / 2, kOne);
}
int64_t halved(int64_t value, int times) {
  return std::llround(std::ldexp(static_cast<double>(value), -std::max(times, 0)));
}

// `function` from `first` to `last` in 512 straight pieces, each moved so that it errs as much at its ends as
// in its middle. The argument is an int16 over that range, held in an i32: its upper 9 bits choose the piece,
// and its lower 7 the place within it. In the result, `steps` stands for 1.
Value interpolated(const Value& x, const std::function<float(float)>& function, float first, float last,
                   float steps = kOne) {
  constexpr int kPieces = 512;
  constexpr int kBitsInPiece = 7;
  const float width = (last - first) / kPieces;
  Shape knots;
  for (int piece = 0; piece < kPieces; ++piece) {
    const float start = first + static_cast<float>(piece) * width;
    const float own = std::round(function(start) * steps);
    const float next = function(first + static_cast<float>(piece + 1) * width) * steps;
    const float error = std::round((next + own) / 2) - std::round(function(start + width / 2) * steps);
    knots.push_back(saturated_float(own - std::round(error / 2)));
  }
  knots.push_back(saturated_float(std::round(function(last) * steps)));
  const bool jumps = std::ranges::adjacent_find(knots, [](int64_t a, int64_t b) {
                       return saturated(b - a) != b - a;
                     }) != knots.end();
  const Value table = x.graph->integers({kPieces + 1}, knots, DType::I32);
  return ops::map(x, [&](const Expr& value) {
    const Expr place = clamp(value, INT16_MIN, INT16_MAX) + kOne;
    const Expr piece = place / (1 << kBitsInPiece);
    const Expr rise = table[{piece + 1}] - table[{piece}];
    // The reference holds the rise in an int16, which wraps where a function jumps.
    const Expr slope = jumps ? cast(DType::I32, cast(DType::I16, rise)) : rise;
    return table[{piece}] +
           shift_right(slope * (place % (1 << kBitsInPiece)) + (1 << kBitsInPiece) / 2, kBitsInPiece);
  });
}

// The sigmoid of x / 24 in 16 bits, each entry moved by half of what the line to the next one misses.
Shape sigmoid_knots() {
  const auto exact = [](double place) { return 2 * kOne / (1 + std::exp(-place / 24)); };
  Shape knots;
  for (int k = 0; k < 255; ++k)
    knots.push_back(std::llround(exact(k) + (exact(k + 0.5) - (exact(k) + exact(k + 1)) / 2) / 2));
  knots.push_back(UINT16_MAX);
  return knots;
}

// Interpolates sigmoid_knots() at |x|. The low `bits` bits of the argument lie between two knots: 9 bits make
// the table's step of 1 / 24 and give sigmoid(|x|), and 8 bits give sigmoid(2 |x|). `finish` gets the signed
// argument, and that sigmoid with 16 + `bits` bits of fraction, or `beyond` past the table's end.
Value through_sigmoid(const Value& x, float scale, int bits, int beyond,
                      const std::function<Expr(const Expr&, const Expr&)>& finish) {
  // The argument is counted in steps of 1 / (3 * 4096).
  double factor = scale * 4096.0 * 3;
  int64_t shift = 0;
  for (; factor <= INT16_MAX / 2.0 && shift <= 30; ++shift) factor *= 2;
  const Value data =
      x.graph->integers({3}, {static_cast<int64_t>(factor), (int64_t{1} << shift) / 2, shift}, DType::I32);
  const Value arguments = ops::map(x, [&](const Expr& value) {
    return shift_right(cast(DType::I32, value) * data[{0}] + data[{1}], data[{2}]);
  });
  const Value table = x.graph->integers({256}, sigmoid_knots(), DType::I32);
  return ops::map(arguments, [&](const Expr& argument) {
    const Expr size = apply(Op::Abs, {argument});
    const Expr piece = clamp(size / (1 << bits), 0, 254);
    const Expr line =
        table[{piece}] * (1 << bits) + size % (1 << bits) * (table[{piece + 1}] - table[{piece}]);
    return cast(DType::I16, finish(argument, select(size >= 255 << bits, beyond, line)));
  });
}

}  // namespace

std::optional<int> exponent_of(float scale) {
  const float exponent = std::log2(scale);
  return std::abs(exponent - std::round(exponent)) < 1e-3
             ? std::optional(static_cast<int>(std::lround(exponent)))
             : std::nullopt;
}

Value function_of_int16(const Value& x, const std::function<float(float)>& function, float input_scale,
                        float output_scale) {
  const float steps = 2 * kOne / (output_scale * INT16_MAX - output_scale * INT16_MIN);
  return ops::converted(interpolated(ops::converted(x, DType::I32), function, input_scale * INT16_MIN,
                                     input_scale * INT16_MAX, steps),
                        DType::I16);
}

// tanh(x) = 2 sigmoid(2x) - 1.
Value tanh_of_int16(const Value& x, float scale) {
  const int exponent = exponent_of(scale).value_or(0);
  return through_sigmoid(x, exponent == -12 || exponent == -11 ? std::ldexp(1.F, exponent) : scale, 8,
                         UINT16_MAX << 8, [](const Expr& argument, const Expr& sigmoid) {
                           const Expr size = sigmoid - (1 << 23);
                           return shift_right(select(argument >= 0, size + 128, 127 - size), 8);
                         });
}

// sigmoid(-x) = 1 - sigmoid(x), and 1 is 2^25 here.
Value sigmoid_of_int16(const Value& x, float scale) {
  return through_sigmoid(x, exponent_of(scale) == -12 ? 0x1p-12F : scale, 9, INT16_MAX << 10,
                         [](const Expr& argument, const Expr& sigmoid) {
                           return shift_right(select(argument >= 0, sigmoid + 512, (1 << 25) + 511 - sigmoid),
                                              10);
                         });
}

// x times a gate that runs from 0 at -3 to 1 at 3.
Value hard_swish_table(const ops::Scaling& input, const ops::Scaling& output) {
  // A centred byte times 128 still fits an int16.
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

// Each element's gap to its row's maximum is rescaled so that -10 to 0 spans an int16, and its exponential is
// interpolated from a table. A second table, of 1 / (1 + x), takes the place of the division by the sum.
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
