#include "frontend/ops/elementwise.h"

#include <cmath>
#include <numbers>

#include "frontend/ops/extents.h"

namespace hone::ops {
namespace {

constexpr int kLargestUnrolledPower = 16;
constexpr int kExponentBits = 6;  // A greater power of any integer but 0, 1 and -1 overflows.

// Exponentiation by squaring, for an exponent that is known when compiling.
Expr whole_power(const Expr& x, int exponent) {
  if (exponent < 0) return 1 / whole_power(x, -exponent);
  if (exponent < 2) return exponent == 0 ? literal(x.dtype(), 1) : x;
  const Expr root = whole_power(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

// For an exponent that is data: the product of x^(2^bit) over its set bits. A negative power of anything
// beyond 1 and -1 truncates to 0.
Expr integer_power(const Expr& x, const Expr& exponent) {
  const Expr bits = cast(DType::I64, exponent);
  Expr result = literal(x.dtype(), 1);
  for (int bit = 0; bit < kExponentBits; ++bit)
    result = result * select(equal(bits / (1 << bit) % 2, 1), whole_power(x, 1 << bit), 1);
  return select((bits < 0 && apply(Op::Abs, {x}) > 1) || (bits > 0 && equal(x, 0)), 0, result);
}

// The size of x^y is exp(y * log |x|). For a negative x, an even y keeps that, an odd y negates it, and any
// other y gives NaN.
Expr real_power(const Expr& x, const Expr& y) {
  const Expr size = apply(Op::Exp, {y * apply(Op::Log, {apply(Op::Abs, {x})})});
  const auto is_whole = [](const Expr& value) { return equal(apply(Op::Floor, {value}), value); };
  const Expr of_negative = select(is_whole(y * 0.5), size, select(is_whole(y), -size, NAN));
  return select(equal(y, 0) || equal(x, 1), 1, select(x < 0, of_negative, size));
}

}  // namespace

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() > b.size() ? a : b;
  const Shape& shorter = a.size() > b.size() ? b : a;
  for (size_t k = 0; k < shorter.size(); ++k) {
    int64_t& extent = result[result.size() - shorter.size() + k];
    require(extent == 1 || shorter[k] == 1 || extent == shorter[k],
            "the shapes [{}] and [{}] do not broadcast", fmt::join(a, ", "), fmt::join(b, ", "));
    if (extent == 1) extent = shorter[k];
  }
  return result;
}

Expr broadcast_at(const Value& x, const Indices& at) {
  Indices own(x.shape.size(), 0);
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (x.shape[dim] == 1 && !x.extent(dim).count) continue;
    require(x.rank() - dim <= std::ssize(at), "the shape [{}] does not broadcast to {} dimension(s)",
            fmt::join(x.shape, ", "), at.size());
    own[dim] = at[at.size() - x.rank() + dim];
  }
  return x[own];
}

Value map(const Value& x, const std::function<Expr(const Expr&)>& formula) {
  return x.graph->compute(x.shape, [&](const Indices& at) { return formula(x[at]); });
}

Value map(const Value& x, Op op) {
  return map(x, [&](const Expr& value) { return apply(op, {value}); });
}

Value converted(const Value& x, DType dtype) {
  return x.dtype == dtype ? x : map(x, [&](const Expr& value) { return cast(dtype, value); });
}

Value zip(const Value& a, const Value& b, const std::function<Expr(const Expr&, const Expr&)>& formula) {
  const std::vector<Value> x = aligned({a, b});
  return a.graph->compute(broadcast_shapes(x[0].shape, x[1].shape), [&](const Indices& at) {
    return formula(broadcast_at(x[0], at), broadcast_at(x[1], at));
  });
}

Value zip(const Value& a, const Value& b, Op op) {
  return zip(a, b,
             [&](const Expr& x, const Expr& y) { return op == Op::Div ? divide(x, y) : apply(op, {x, y}); });
}

Value where(const Value& condition, const Value& a, const Value& b) {
  const std::vector<Value> x = aligned({condition, a, b});
  return a.graph->compute(
      broadcast_shapes(x[0].shape, broadcast_shapes(x[1].shape, x[2].shape)), [&](const Indices& at) {
        return select(broadcast_at(x[0], at), broadcast_at(x[1], at), broadcast_at(x[2], at));
      });
}

Value power(const Value& base, const Value& exponent) {
  const double known = exponent.is_constant() && exponent.elements() == 1 ? exponent.reals("")[0] : NAN;
  return zip(base, exponent, [&](const Expr& x, const Expr& y) {
    if (known == std::floor(known) && std::abs(known) <= kLargestUnrolledPower &&
        (known >= 0 || is_float(base.dtype)))
      return whole_power(x, static_cast<int>(known));
    if (is_float(base.dtype)) return known == 0.5 ? apply(Op::Sqrt, {x}) : real_power(x, cast(DType::F32, y));
    require(!is_float(exponent.dtype),
            "a float power of an integer is not supported; cast the base to float");
    return integer_power(x, y);
  });
}

Expr product(const Expr& a, const Expr& b) {
  if (is_float(a.dtype()) || is_float(b.dtype())) return a * b;
  const DType wide = a.dtype() == DType::I64 || b.dtype() == DType::I64 ? DType::I64 : DType::I32;
  return cast(wide, a) * cast(wide, b);
}

Expr relu(const Expr& x) {
  return max(x, 0);
}

Expr prelu(const Expr& x, const Expr& slope) {
  return select(x < 0, x * slope, x);
}

// exp(x) - 1 = tanh(x / 2) * (exp(x) + 1), which has no cancellation near 0.
Expr expm1(const Expr& x) {
  return apply(Op::Tanh, {x * 0.5}) * (apply(Op::Exp, {x}) + 1);
}

Expr elu(const Expr& x, double alpha) {
  return select(x < 0, expm1(x) * alpha, x);
}

Expr hard_swish(const Expr& x) {
  return x * clamp(x * (1.0 / 6) + 0.5, 0, 1);
}

Expr gelu(const Expr& x, bool by_tanh) {
  const Expr gate = by_tanh
                        ? apply(Op::Tanh, {(x + x * x * x * 0.044715) * std::sqrt(2 * std::numbers::inv_pi)})
                        : apply(Op::Erf, {x * (1 / std::numbers::sqrt2)});
  return x * 0.5 * (gate + 1);
}

// log(1 + exp(x)) = max(x, 0) + log(1 + exp(-|x|)), in which the exponential cannot overflow.
Expr softplus(const Expr& x) {
  return relu(x) + log1p(apply(Op::Exp, {-apply(Op::Abs, {x})}));
}

// Near 0, x + 1 would round away the low bits of x, so four terms of the Taylor series take over. Their
// relative error is about x^4 / 5, which at 0.03 is near float32's own precision.
Expr log1p(const Expr& x) {
  return select(apply(Op::Abs, {x}) < 0.03, x * (1 - x * (0.5 - x * (1.0 / 3 - x * 0.25))),
                apply(Op::Log, {x + 1}));
}

Expr sign(const Expr& x) {
  return select(x > 0, literal(x.dtype(), 1), is_unsigned(x.dtype()) ? x : select(x < 0, -1, x));
}

// The IR's integer / and % are Euclidean: -7 / 2 is -4, and -7 % 2 is 1. This function and the two remainders
// below correct for that.
Expr divide(const Expr& a, const Expr& b) {
  return is_float(a.dtype()) ? a / b : (a - truncated_remainder(a, b)) / b;
}

Expr truncated_remainder(const Expr& a, const Expr& b) {
  if (is_float(a.dtype())) return apply(Op::Fmod, {a, b});
  return select(a < 0 && a % b > 0, a % b - apply(Op::Abs, {b}), a % b);
}

Expr floored_remainder(const Expr& a, const Expr& b) {
  if (!is_float(a.dtype())) return select(b < 0 && a % b > 0, a % b + b, a % b);
  const Expr rest = truncated_remainder(a, b);
  return select((rest < 0 && b > 0) || (rest > 0 && b < 0), rest + b, rest);
}

// The min changes no finite value, but it stands between the multiplication and the addition.
Expr unfused(const Expr& product) {
  return min(product, std::numeric_limits<float>::max());
}

}  // namespace hone::ops
