#include "frontend/tflite/integer_math.h"

#include <cmath>
#include <numbers>

#include "frontend/ops/elementwise.h"

namespace hone::fixed {
namespace {

using ops::map;
using ops::zip;

constexpr int kHalf = 1 << 30;  // In Q0.

Expr constant(double value, int integer_bits = 0) {
  return int64_t{std::llround(std::ldexp(value, 31 - integer_bits))};
}

// A Qm times a Qn is a Q(m + n). Unlike fixed_mul, it takes any signs.
Expr product(const Expr& a, const Expr& b) {
  return cast(DType::I32, shift_right(cast(DType::I64, a) * cast(DType::I64, b) + kHalf, 31));
}

// x * 2^bits, saturated. It turns a Q(n + bits) into a Qn of the same value.
Expr saturating_shift(const Expr& x, int bits) {
  const int64_t limit = (int64_t{1} << (31 - bits)) - 1;
  return select(x > limit, INT32_MAX, select(x < -limit, INT32_MIN, x * (1 << bits)));
}

// (a + b) / 2 of two that are not negative, with a half going up.
Expr half_sum(const Expr& a, const Expr& b) {
  return cast(DType::I32, shift_right(cast(DType::I64, a) + cast(DType::I64, b) + 1, 1));
}

// 1 / (1 + x) for x from 0 to 1, both in Q0. Newton's method inverts d = (1 + x) / 2 in Q2, by
// y += y * (1 - d * y). The start 48/17 - 32/17 * d is off by at most 1/17, and each step squares that error,
// so three suffice. A stage for each step keeps the expressions small.
Value one_over_one_plus(const Value& x) {
  const Value half = map(x, [](const Expr& value) { return half_sum(value, INT32_MAX); });
  Value guess = map(half, [](const Expr& value) {
    return constant(48. / 17, 2) + fixed_mul(constant(-32. / 17, 2), value);
  });
  for (int step = 0; step < 3; ++step) {
    guess = zip(guess, half, [](const Expr& so_far, const Expr& denominator) {
      return so_far + fixed_mul(constant(1, 2) - fixed_mul(so_far, denominator), so_far) * 4;
    });
  }
  return map(guess, [](const Expr& value) { return saturating_shift(value, 1); });
}

}  // namespace

Value floor_log2(const Value& x) {
  return map(x, [](const Expr& value) {
    Expr count = 0;
    for (int bit = 1; bit < 31; ++bit) count = count + cast(DType::I32, value >= (1 << bit));
    return count;
  });
}

Expr two_to_the(const Expr& exponent) {
  return shift_right(kHalf, 30 - exponent);
}

// With x = 2^bits * (1 + excess), the inverse is 1 / (1 + excess) * 2^-bits.
Factor reciprocal(const Value& x) {
  const Value bits = floor_log2(x);
  const Value excess = zip(
      x, bits, [](const Expr& value, const Expr& log) { return (value * two_to_the(30 - log) - kHalf) * 2; });
  return {one_over_one_plus(excess), map(bits, Op::Neg)};
}

// Newton's method in Q3, on the number brought to between 2^27 and 2^29 by powers of 4. Each power of 4 is
// one bit of the root's exponent. The step is y = 1.5 * y - x / 2 * y^3, from y = 1.
Factor inverse_square_root(const Value& x) {
  const Value small = map(x, [](const Expr& value) { return select(value >= 1 << 29, value / 4, value); });
  const Value pairs = map(floor_log2(small), [](const Expr& log) { return (30 - log) / 2 - 1; });
  const Value half = zip(small, pairs, [](const Expr& value, const Expr& count) {
    return shift_round(shift_right(value * two_to_the(2 * count), 1), 1);
  });
  Value guess = map(half, [](const Expr&) { return constant(1, 3); });
  for (int step = 0; step < 5; ++step) {
    const Value cube = map(
        guess, [](const Expr& value) { return saturating_shift(product(product(value, value), value), 6); });
    const Value first = map(guess, [](const Expr& value) { return product(constant(1.5, 3), value); });
    guess = zip(first, zip(half, cube, product),
                [](const Expr& a, const Expr& b) { return saturating_shift(a - b, 3); });
  }
  const Value shift = zip(x, pairs, [](const Expr& value, const Expr& count) {
    return select(value >= 1 << 29, 12, 11) - count;
  });
  const Value fraction = zip(guess, shift, [](const Expr& value, const Expr& bits) {
    return product(value, constant(std::numbers::sqrt2 / 2)) * two_to_the(max(-bits, 0));
  });
  return {
      zip(x, fraction, [](const Expr& value, const Expr& own) { return select(value <= 1, INT32_MAX, own); }),
      zip(x, shift,
          [](const Expr& value, const Expr& bits) { return select(value <= 1, 0, -max(bits, 0)); })};
}

Value times(const Value& x, const Factor& factor, int more) {
  return x.graph->compute(ops::broadcast_shapes(x.shape, factor.fraction.shape), [&](const Indices& at) {
    const Expr exponent = ops::broadcast_at(factor.exponent, at) + more;
    return shift_round(fixed_mul(ops::broadcast_at(x, at) * two_to_the(max(exponent, 0)),
                                 ops::broadcast_at(factor.fraction, at)),
                       -exponent);
  });
}

// Splits x into r - q / 4, with r in [-1/4, 0) and a whole q. exp(r) is a Taylor series of degree 4 about
// -1/8, and each set bit b of q multiplies it by the constant exp(-2^b / 4). exp(0) is the greatest Q0.
Value exp_of_negative(const Value& x) {
  constexpr int kQuarter = 1 << 24;
  Value result = map(x, [](const Expr& value) {
    const Expr t = (value % kQuarter - kQuarter) * 32 + constant(1. / 8);
    const Expr square = product(t, t);
    const Expr higher = shift_round(
        product(shift_round(product(square, square), 2) + product(square, t), constant(1. / 3)) + square, 1);
    return constant(std::exp(-1. / 8)) + product(constant(std::exp(-1. / 8)), t + higher);
  });
  for (int bit = 0; bit < 7; ++bit) {
    result = zip(result, x, [&](const Expr& so_far, const Expr& value) {
      const Expr quarters = -(value / kQuarter) - 1;
      return select(equal(quarters / (1 << bit) % 2, 1),
                    fixed_mul(so_far, constant(std::exp(-std::ldexp(1, bit - 2)))), so_far);
    });
  }
  return zip(result, x,
             [](const Expr& own, const Expr& value) { return select(equal(value, 0), INT32_MAX, own); });
}

// The number is brought to near 2^(-1/4) by half-powers of 2, and a rational function does the rest, in Q6.
Value log_of_at_least_one(const Value& x) {
  const double root = std::sqrt(std::numbers::sqrt2);
  const Expr root_half = constant(std::numbers::sqrt2 / 2);
  const Value bits = floor_log2(x);
  const Value lower_bits = floor_log2(map(x, [&](const Expr& value) { return fixed_mul(value, root_half); }));
  const Value one_way = zip(x, bits, [&](const Expr& value, const Expr& log) {
    return saturating_shift(fixed_mul(value * two_to_the(30 - log), root_half), 1);
  });
  const Value other_way = zip(x, lower_bits, [](const Expr& value, const Expr& log) {
    return select(value > shift_right(INT32_MAX, 30 - log), INT32_MAX, value * two_to_the(30 - log));
  });
  const Value reduced = zip(one_way, other_way, Op::Min);
  const Value power = zip(bits, lower_bits, [](const Expr& a, const Expr& b) {
    return max((a - 19) * constant(1, 6) + constant(0.25, 6), (b - 18) * constant(1, 6) - constant(0.25, 6));
  });

  const auto offset = [&](const Expr& r) { return (r - constant(1 / root)) * 2; };
  const Value numerator = map(reduced, [&](const Expr& r) {
    const Expr q = offset(r);
    return shift_round(product(q, r) + product(product(q, product(q, q)), constant(11. / 240 * root)), 6);
  });
  const Value denominator = map(reduced, [&](const Expr& r) {
    const Expr q = offset(r);
    return product(half_sum(r, constant(1 / root)),
                   constant(2 / root - root) + q + product(constant(root / 20), product(q, q))) +
           product(constant(root / 4), q);
  });
  return zip(power, zip(numerator, one_over_one_plus(denominator), product),
             [](const Expr& whole, const Expr& rest) {
               return saturating_shift(product(whole, constant(std::numbers::ln2)) + rest, 1);
             });
}

}  // namespace hone::fixed
