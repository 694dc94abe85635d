#include "codegen/tiles/operations.h"

#include <array>
#include <limits>
#include <numbers>
#include <span>

#include "support/error.h"

namespace hone {
namespace {

using hl::Call;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Float code of one width. The elementary functions are built from arithmetic and selects, without branches
// or library calls, so they vectorize. Most reduce the argument to a short interval, evaluate a polynomial
// there, and select the special cases afterwards.
class FloatMath {
 public:
  FloatMath(int lanes, Sequence& code) : lanes_(lanes), code_(code) {}

  Value number(double value) const { return hl::make_const(Halide::Float(32, lanes_), value); }

  Value add(const Value& a, const Value& b) { return strict(Call::strict_add, a, b); }
  Value sub(const Value& a, const Value& b) { return strict(Call::strict_sub, a, b); }
  Value mul(const Value& a, const Value& b) { return strict(Call::strict_mul, a, b); }
  Value div(const Value& a, const Value& b) { return strict(Call::strict_div, a, b); }
  Value less(const Value& a, const Value& b) { return strict(Call::strict_lt, a, b); }
  Value less_equal(const Value& a, const Value& b) { return strict(Call::strict_le, a, b); }
  Value equal(const Value& a, const Value& b) { return strict(Call::strict_eq, a, b); }

  // A NaN in `a` comes through. Each is one instruction on x86.
  Value min(const Value& a, const Value& b) { return choose(less(b, a), b, a); }
  Value max(const Value& a, const Value& b) { return choose(less(a, b), b, a); }

  Value negate(const Value& x) { return from_bits(bits(x) ^ INT32_MIN); }
  Value abs(const Value& x) { return from_bits(bits(x) & INT32_MAX); }

  // On Armv7 Halide rounds by way of an integer, which a large float does not fit; but that is whole already.
  Value round(const Value& x) { return choose(less(abs(x), number(0x1p23)), Halide::round(x), x); }

  // Towards zero, saturating, with NaN as 0.
  Value to_integer(const Value& x, DType dtype) {
    const Halide::Type type = halide_type(dtype, lanes_);
    const Interval limits = limits_of(dtype);
    if (is_narrow(dtype)) {
      // Each choice is one instruction on x86, and the first makes a NaN the least value.
      const Value lo = number(static_cast<double>(limits.lo));
      const Value numeric = limits.lo == 0 ? x : choose(equal(x, x), x, number(0));
      const Value clamped =
          min(choose(less(lo, numeric), numeric, lo), number(static_cast<double>(limits.hi)));
      return hl::Cast::make(type, hl::Cast::make(type.with_bits(32).with_code(Halide::Type::Int), clamped));
    }
    Value result = hl::Cast::make(type, x);
    result = choose(less_equal(x, number(static_cast<double>(limits.lo))), hl::make_const(type, limits.lo),
                    result);
    result = choose(less_equal(number(static_cast<double>(limits.hi)), x), hl::make_const(type, limits.hi),
                    result);
    return choose(equal(x, x), result, hl::make_zero(type));
  }

  // Results below the least normal float are 0, as denormals are slow.
  Value exp(const Value& x) {
    const auto [series, power] = split_exp(x);
    // In two factors, since 2^128 is no float.
    const Value half = code_.bind(power >> 1);
    const Value result = mul(mul(series, two_to_the(half)), two_to_the(power - half));
    return keeping_nan(x, choose(less(x, number(kLeastExponent)), number(0), result));
  }

  // Here an exponential that overflows a little early does no harm, nor one that never gets to 0.
  Value sigmoid(const Value& x) {
    const auto [series, power] = split_exp(negate(x));
    return keeping_nan(x, div(number(1), add(mul(series, two_to_the(power)), number(1))));
  }

  // n ln(2) + 2 atanh((m - 1) / (m + 1)), with m between sqrt(1/2) and sqrt(2).
  Value log(const Value& x) {
    constexpr int kBitsOfRootHalf = 0x3F3504F3;
    // Judged by its bits, since Armv7's vectors take a denormal for zero. Those bits, as a number, are it
    // times 2^149.
    const Value word = code_.bind(bits(x));
    const Value is_denormal = code_.bind(word < 1 << 23);
    const Value normal = code_.bind(bits(choose(is_denormal, hl::Cast::make(x.type(), word), x)) & INT32_MAX);
    const Value exponent = code_.bind((normal - kBitsOfRootHalf) >> 23);
    const Value m = from_bits(normal - (exponent << 23));
    const Value n = sub(hl::Cast::make(x.type(), exponent), choose(is_denormal, number(149), number(0)));
    const Value s = div(sub(m, number(1)), add(m, number(1)));
    const Value series = mul(s, polynomial(mul(s, s), std::array{2., 2. / 3, 2. / 5, 2. / 7, 2. / 9}));
    const Value result = add(fused(n, number(kLn2Low), series), mul(n, number(kLn2High)));
    const Value at_edges =
        choose(equal(x, number(0)), number(-kInfinity), choose(less(x, number(0)), number(NAN), x));
    return choose(word > 0 && less(x, number(kInfinity)), result, at_edges);
  }

  // x p(x^2) / q(x^2). The quotient passes 1 by a few roundings near 9, so it is clamped too.
  Value tanh(const Value& x) {
    constexpr std::array kNumerator{4.89352455891786e-03, 6.37261928875436e-04,  1.48572235717979e-05,
                                    5.12229709037114e-08, -8.60467152213735e-11, 2.00018790482477e-13,
                                    -2.76076847742355e-16};
    constexpr std::array kDenominator{4.89352518554385e-03, 2.26843463243900e-03, 1.18534705686654e-04,
                                      1.19825839466702e-06};
    const Value clamped = min(max(x, number(-9)), number(9));
    const Value square = mul(clamped, clamped);
    const Value quotient =
        mul(clamped, div(polynomial(square, kNumerator), polynomial(square, kDenominator)));
    return keeping_nan(x, min(max(quotient, number(-1)), number(1)));
  }

  // x p(x^2) / q(x^2), fitted for the least relative error up to 3.92. From there on the nearest float is 1.
  Value erf(const Value& x) {
    constexpr std::array kNumerator{1.12837914, 0.189720551, 0.051498776, 0.00358119836, 0.000230382966};
    constexpr std::array kDenominator{1.0,           0.501467889,    0.112800335,    0.0144267559,
                                      0.00105383031, 2.31595822e-05, -1.12209803e-07};
    const Value square = mul(x, x);
    const Value quotient = div(mul(x, polynomial(square, kNumerator)), polynomial(square, kDenominator));
    const Value sign = from_bits((bits(x) & INT32_MIN) | bits(number(1)));
    return keeping_nan(
        x, choose(less(square, number(3.92 * 3.92)), min(max(quotient, number(-1)), number(1)), sign));
  }

  // sin(x + quarter_turns * pi / 2). The multiple of pi is taken off in double precision.
  Value sin(const Value& x, int quarter_turns) {
    const Halide::Type wide = Halide::Float(64, lanes_);
    const Value bounded = min(max(x, number(-0x1p30)), number(0x1p30));
    const Value turns = code_.bind(hl::Cast::make(wide, choose(equal(x, x), bounded, number(0))) *
                                   hl::make_const(wide, std::numbers::inv_pi));
    const Value shift = hl::make_const(wide, 0.5 * quarter_turns);
    const Value n = code_.bind(Halide::round(turns + shift));
    const Value r =
        code_.bind(hl::Cast::make(x.type(), (turns - (n - shift)) * hl::make_const(wide, std::numbers::pi)));
    const Value series =
        mul(r, polynomial(mul(r, r), std::array{1., -1. / 6, 1. / 120, -1. / 5040, 1. / 362880,
                                                -1. / 39916800, 1. / 6227020800}));
    const Value result = from_bits(bits(series) ^ (hl::Cast::make(Halide::Int(32, lanes_), n) << 31));
    return choose(less(abs(x), number(kInfinity)), min(max(result, number(-1)), number(1)), number(NAN));
  }

  // The series, after a turn by pi / 4 or pi / 2 has brought the argument below tan(pi / 8).
  Value atan(const Value& x) {
    const Value size = abs(x);
    const Value is_small = less(size, number(std::numbers::sqrt2 - 1));
    const Value is_large = less(number(std::numbers::sqrt2 + 1), size);
    const Value t = div(choose(is_small, size, choose(is_large, number(-1), sub(size, number(1)))),
                        choose(is_small, number(1), choose(is_large, size, add(size, number(1)))));
    const Value series = mul(t, polynomial(mul(t, t), std::array{1., -1. / 3, 1. / 5, -1. / 7, 1. / 9,
                                                                 -1. / 11, 1. / 13, -1. / 15}));
    const Value turn = choose(is_small, number(0),
                              choose(is_large, number(std::numbers::pi / 2), number(std::numbers::pi / 4)));
    return keeping_nan(x, from_bits(bits(add(turn, series)) | (bits(x) & INT32_MIN)));
  }

  // C's fmod. In doubles, a quotient below 2^29 times the divisor is exact; so multiples are taken off in
  // steps of 28 bits, over the whole range of exponents.
  Value remainder(const Value& a, const Value& b) {
    const Halide::Type wide = Halide::Float(64, lanes_);
    const Value unit = code_.bind(hl::Cast::make(wide, abs(b)));
    Value rest = code_.bind(hl::Cast::make(wide, abs(a)));
    for (int bits = 252; bits >= 0; bits -= 28) {
      const Value step = mul(unit, hl::make_const(wide, std::ldexp(1.0, bits)));
      rest = sub(rest, mul(Halide::round(div(rest, step)), step));
    }
    const Value size =
        code_.bind(hl::Cast::make(a.type(), choose(less(rest, hl::make_zero(wide)), add(rest, unit), rest)));
    return choose(less(abs(a), abs(b)), a, from_bits(bits(abs(size)) | (bits(a) & INT32_MIN)));
  }

 private:
  // The high part has few enough bits that its product with an exponent is exact.
  static constexpr double kLn2High = 0.693359375;
  static constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

  static constexpr double kLeastExponent = -87.3;

  // exp(x) as exp(r) and n, where x = r + n ln(2) and |r| <= ln(2) / 2. The polynomial has the least relative
  // error.
  std::pair<Value, Value> split_exp(const Value& x) {
    constexpr double kRounder = 0x1.8p23;  // Adding it leaves the nearest integer in the low bits.
    const Value clamped = min(max(x, number(kLeastExponent)), number(89));
    const Value shifted = add(mul(clamped, number(std::numbers::log2e)), number(kRounder));
    const Value n = sub(shifted, number(kRounder));
    const Value r = fused(n, number(-kLn2Low), sub(clamped, mul(n, number(kLn2High))));
    return {polynomial(r, std::array{1., 0.999999707, 0.499991495, 0.166676362, 0.0418979299, 0.00829031476}),
            code_.bind(bits(shifted) - bits(number(kRounder)))};
  }

  // An operation that LLVM may neither reassociate nor assume to be finite.
  Value strict(Call::IntrinsicOp op, const Value& a, const Value& b) {
    const bool compares = op == Call::strict_lt || op == Call::strict_le || op == Call::strict_eq;
    return code_.bind(
        Call::make(compares ? Halide::Bool(lanes_) : a.type(), op, {a, b}, Call::PureIntrinsic));
  }

  Value choose(const Value& condition, const Value& a, const Value& b) {
    return code_.bind(hl::Select::make(condition, a, b));
  }
  Value keeping_nan(const Value& x, const Value& result) { return choose(equal(x, x), result, x); }
  Value fused(const Value& a, const Value& b, const Value& c) { return code_.bind(multiply_add(a, b, c)); }
  Value bits(const Value& x) const { return Halide::reinterpret(Halide::Int(32, lanes_), x); }
  Value from_bits(const Value& word) {
    return code_.bind(Halide::reinterpret(Halide::Float(32, lanes_), word));
  }
  // Builds the float from its exponent field, so `power` must be from -126 to 128, which gives infinity.
  Value two_to_the(const Value& power) { return from_bits((power + 127) << 23); }

  // Horner's rule, with the coefficients given from the constant term up.
  Value polynomial(const Value& x, std::span<const double> coefficients) {
    Value sum = number(coefficients.back());
    for (auto next = coefficients.rbegin() + 1; next != coefficients.rend(); ++next)
      sum = fused(sum, x, number(*next));
    return sum;
  }

  int lanes_;
  Sequence& code_;
};

// For an operation of one operand, `b` is the same as `a`, here and in on_integers().
Value on_floats(const Expr& node, const Value& a, const Value& b, Sequence& code) {
  FloatMath math(a.type().lanes(), code);
  switch (node.op()) {
    case Op::Cast:
      return node.dtype() == DType::Bool ? !math.equal(a, math.number(0)) : math.to_integer(a, node.dtype());
    case Op::Add: return math.add(a, b);
    case Op::Sub: return math.sub(a, b);
    case Op::Mul: return math.mul(a, b);
    case Op::Div: return math.div(a, b);
    case Op::Min: return math.min(a, b);
    case Op::Max: return math.max(a, b);
    case Op::Neg: return math.negate(a);
    case Op::Abs: return math.abs(a);
    case Op::Less: return math.less(a, b);
    case Op::LessEqual: return math.less_equal(a, b);
    case Op::Equal: return math.equal(a, b);
    case Op::NotEqual: return !math.equal(a, b);
    case Op::Floor: return Halide::floor(a);
    case Op::Ceil: return Halide::ceil(a);
    case Op::Round: return math.round(a);
    case Op::Sqrt: return Call::make(a.type(), "sqrt_f32", {a}, Call::PureExtern);
    case Op::Exp: return math.exp(a);
    case Op::Log: return math.log(a);
    case Op::Tanh:
    case Op::FastTanh: return math.tanh(a);
    case Op::Sin: return math.sin(a, 0);
    case Op::Cos: return math.sin(a, 1);
    case Op::Atan: return math.atan(a);
    case Op::Fmod: return math.remainder(a, b);
    case Op::Erf: return math.erf(a);
    case Op::BfloatBits: {
      const int lanes = a.type().lanes();
      return Halide::cast(
          Halide::Int(32, lanes),
          Halide::reinterpret(Halide::UInt(16, lanes), hl::Cast::make(Halide::BFloat(16, lanes), a)));
    }
    case Op::Sigmoid: return math.sigmoid(a);
    default: bug("no float code for an operation");
  }
}

Value on_integers(const Expr& node, const Value& a, const Value& b) {
  const Halide::Type type = a.type();
  // Halide takes signed overflow not to happen. Validation proves that of indices; data must wrap.
  const bool is_index = node.dtype() == DType::I32 && !node.reads_data();
  const Halide::Type wrapping = is_index ? type : type.with_code(Halide::Type::UInt);
  const Value x = Halide::cast(wrapping, a);
  const Value y = Halide::cast(wrapping, b);
  switch (node.op()) {
    case Op::Cast:
      return node.dtype() == DType::Bool ? a != 0 : Halide::cast(halide_type(node.dtype(), type.lanes()), a);
    case Op::Add: return Halide::cast(type, x + y);
    case Op::Sub: return Halide::cast(type, x - y);
    case Op::Mul: return Halide::cast(type, x * y);
    case Op::Neg: return Halide::cast(type, hl::make_zero(wrapping) - x);
    case Op::Abs: return hl::Select::make(a < 0, Halide::cast(type, hl::make_zero(wrapping) - x), a);
    case Op::Div: return a / b;
    case Op::Mod: return a % b;
    case Op::Min: return Halide::min(a, b);
    case Op::Max: return Halide::max(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::And: return a && b;
    case Op::Or: return a || b;
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Not: return !a;
    default: bug("no integer code for an operation");
  }
}

}  // namespace

Value emit_literal(const Expr& number) {
  if (const auto real = number.as_float()) return *real;
  return hl::make_const(halide_type(number.dtype()), number.as_integer().value_or(0));
}

Value emit_operation(const Expr& node, const std::vector<Value>& operands, Sequence& code) {
  if (node.op() == Op::Select) return hl::Select::make(operands[0], operands[1], operands[2]);
  if (is_float(node.arg(0).dtype())) return on_floats(node, operands.front(), operands.back(), code);
  return on_integers(node, operands.front(), operands.back());
}

Value multiply_add(const Value& a, const Value& b, const Value& c) {
  return hl::Add::make(hl::Mul::make(a, b), c);
}

}  // namespace hone
