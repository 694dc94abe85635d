#include "frontend/tflite/gate_tables.h"

#include <algorithm>
#include <cmath>

#include "frontend/ops/elementwise.h"

namespace hone {
namespace {

constexpr int kFractionBits = 15;
constexpr int kAlmostOne = INT16_MAX;

int saturated(int64_t x) {
  return static_cast<int>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX));
}

// A half goes away from zero.
int scaled(double x, int exponent) {
  return saturated(std::llround(std::ldexp(x, exponent)));
}

// A half goes up.
int times(int a, int b) {
  return saturated((a * b + (1 << (kFractionBits - 1))) >> kFractionBits);
}

// A polynomial around -1/8 gives the last quarter, and each higher bit of the argument a factor.
int exp_of_negative(int x, int integer_bits) {
  const int quarter = 1 << (kFractionBits - integer_bits - 2);
  if (x == 0 || x < -128 * quarter) return x == 0 ? kAlmostOne : 0;
  const int last = static_cast<int>(euclidean_mod(x, quarter)) - quarter;
  const int y = scaled(last, integer_bits) + scaled(0.125, kFractionBits);
  const int square = times(y, y);
  const int higher = scaled(
      times(scaled(times(square, square), -2) + times(square, y), scaled(1.0 / 3, kFractionBits)) + square,
      -1);
  const int centre = scaled(std::exp(-0.125), kFractionBits);
  int result = saturated(centre + times(centre, y + higher));
  for (int exponent = -2; exponent < std::min(integer_bits, 5); ++exponent) {
    if (((last - x) / quarter >> (exponent + 2)) % 2 != 0)
      result = times(result, scaled(std::exp(-std::ldexp(1, exponent)), kFractionBits));
  }
  return result;
}

constexpr int kOneWithTwoBits = 1 << (kFractionBits - 2);

// 2 / (1 + x) with two bits before the point, by three steps of Newton's.
int twice_reciprocal(int x) {
  const int half = scaled(x + kAlmostOne, -1);
  int guess = scaled(48.0 / 17, kFractionBits - 2) + times(half, scaled(-32.0 / 17, kFractionBits - 2));
  for (int step = 0; step < 3; ++step) guess += scaled(times(guess, kOneWithTwoBits - times(half, guess)), 2);
  return guess;
}

// Both functions are symmetric, so a table has only the sizes.
Value looked_up(const Value& x, const std::function<int(int size)>& function,
                const std::function<Expr(const Expr&)>& mirrored) {
  Shape values;
  for (int size = 0; size <= -INT16_MIN; ++size) values.push_back(function(size));
  const Value table = x.graph->integers({std::ssize(values)}, values, DType::I16);
  return ops::map(x, [&](const Expr& value) {
    const Expr found =
        cast(DType::I32, table[{clamp(apply(Op::Abs, {cast(DType::I32, value)}), 0, -INT16_MIN)}]);
    return select(value < 0, mirrored(found), found);
  });
}

}  // namespace

Value gate_sigmoid(const Value& x, int integer_bits) {
  const auto of_size = [&](int size) {
    return size == 0 ? scaled(0.5, kFractionBits)
                     : scaled(twice_reciprocal(exp_of_negative(-size, integer_bits)), 1);
  };
  return looked_up(x, of_size, [](const Expr& found) { return kAlmostOne - found; });
}

Value gate_tanh(const Value& x, int integer_bits) {
  const auto of_size = [&](int size) {
    return size == 0
               ? 0
               : scaled(twice_reciprocal(exp_of_negative(-size, integer_bits + 1)) - kOneWithTwoBits, 2);
  };
  return looked_up(x, of_size, std::negate<>());
}

}  // namespace hone
