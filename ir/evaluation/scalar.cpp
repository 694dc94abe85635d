#include "ir/evaluation/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/error.h"

namespace hone {
namespace {

Scalar real(double value) {
  return {.real = static_cast<float>(value)};
}
Scalar truth(bool value) {
  return {.integer = value ? 1 : 0};
}

// Integers wrap.
Scalar integer(DType dtype, uint64_t bits) {
  switch (dtype) {
    case DType::I32: return {.integer = static_cast<int32_t>(bits)};
    case DType::I16: return {.integer = static_cast<int16_t>(bits)};
    case DType::I8: return {.integer = static_cast<int8_t>(bits)};
    case DType::U8: return {.integer = static_cast<uint8_t>(bits)};
    case DType::U16: return {.integer = static_cast<uint16_t>(bits)};
    case DType::Bool: return truth(bits != 0);
    default: return {.integer = static_cast<int64_t>(bits)};
  }
}

template <typename Number>
Scalar compare(Op op, Number a, Number b) {
  switch (op) {
    case Op::Less: return truth(a < b);
    case Op::LessEqual: return truth(a <= b);
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(a != b);
    default: bug("the evaluator lacks an operation");
  }
}

// To the nearest, ties to even.
uint32_t bfloat_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16U & 1U)) >> 16U;
}

Scalar on_floats(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return real(a + b);
    case Op::Sub: return real(a - b);
    case Op::Mul: return real(a * b);
    case Op::Div: return real(a / b);
    case Op::Min: return real(b < a ? b : a);
    case Op::Max: return real(a < b ? b : a);
    case Op::Neg: return real(-a);
    case Op::Abs: return real(std::abs(a));
    case Op::Floor: return real(std::floor(a));
    case Op::Ceil: return real(std::ceil(a));
    case Op::Round: return real(std::nearbyint(a));
    case Op::Sqrt: return real(std::sqrt(a));
    case Op::Exp: return real(std::exp(a));
    case Op::Log: return real(std::log(a));
    case Op::Tanh:
    case Op::FastTanh: return real(std::tanh(a));
    case Op::Sin: return real(std::sin(a));
    case Op::Cos: return real(std::cos(a));
    case Op::Atan: return real(std::atan(a));
    case Op::Fmod: return real(std::fmod(a, b));
    case Op::BfloatBits: return {.integer = bfloat_bits(static_cast<float>(a))};
    case Op::Erf: return real(std::erf(a));
    case Op::Sigmoid: return real(1 / (1 + std::exp(-a)));
    default: return compare(op, a, b);
  }
}

int64_t nibble_dot_of(uint64_t nibbles, uint64_t bytes) {
  int64_t sum = 0;
  for (const unsigned bit : {0, 8, 16, 24})
    sum += static_cast<int64_t>(nibbles >> bit & 15U) * static_cast<int8_t>(bytes >> bit);
  return sum;
}

Scalar on_integers(Op op, DType dtype, int64_t a, int64_t b) {
  const auto a_bits = static_cast<uint64_t>(a);
  const auto b_bits = static_cast<uint64_t>(b);
  switch (op) {
    case Op::Add: return integer(dtype, a_bits + b_bits);
    case Op::Sub: return integer(dtype, a_bits - b_bits);
    case Op::Mul: return integer(dtype, a_bits * b_bits);
    case Op::Div:
      // The product is the quotient here: 0 by definition, or -a, for which C++'s division could overflow.
      if (b == 0 || b == -1) return integer(dtype, a_bits * b_bits);
      return integer(dtype, a / b - (a % b < 0 ? (b > 0 ? 1 : -1) : 0));
    case Op::Mod: return integer(dtype, b == 0 ? 0 : euclidean_mod(a, b));
    case Op::Min:
    case Op::And: return {.integer = std::min(a, b)};
    case Op::Max:
    case Op::Or: return {.integer = std::max(a, b)};
    case Op::Neg: return integer(dtype, -a_bits);
    case Op::Abs: return integer(dtype, a < 0 ? -a_bits : a_bits);
    case Op::FixedMul:
      return {.integer = floor_div(a * std::max<int64_t>(b, 0) + (int64_t{1} << 30), int64_t{1} << 31)};
    case Op::ShiftRound:
      return {.integer = std::llround(
                  std::ldexp(static_cast<double>(a), -static_cast<int>(std::clamp<int64_t>(b, 0, 31))))};
    case Op::ShiftRight: return {.integer = a >> std::clamp<int64_t>(b, 0, 8 * bytes_of(dtype) - 1)};
    case Op::Not: return truth(a == 0);
    case Op::BitAnd: return integer(dtype, a_bits & b_bits);
    case Op::BitOr: return integer(dtype, a_bits | b_bits);
    case Op::BitXor: return integer(dtype, a_bits ^ b_bits);
    case Op::NibbleDot: return {.integer = nibble_dot_of(a_bits, b_bits)};
    default: return compare(op, a, b);
  }
}

}  // namespace

// Every target and host is little-endian.
Scalar load_scalar(DType dtype, const void* element) {
  if (is_float(dtype)) {
    float value = 0;
    std::memcpy(&value, element, sizeof value);
    return {.real = value};
  }
  uint64_t bits = 0;
  std::memcpy(&bits, element, bytes_of(dtype));
  return integer(dtype, bits);
}

void store_scalar(DType dtype, Scalar value, void* element) {
  const auto single = static_cast<float>(value.real);
  if (is_float(dtype)) {
    std::memcpy(element, &single, sizeof single);
  } else {
    std::memcpy(element, &value.integer, bytes_of(dtype));
  }
}

Scalar convert(DType from, DType to, Scalar value) {
  if (!is_float(from)) {
    return is_float(to) ? Scalar{.real = static_cast<float>(value.integer)} : integer(to, value.integer);
  }
  if (to == DType::Bool) return truth(value.real != 0);
  const Interval limits = limits_of(to);
  if (std::isnan(value.real)) return {};
  if (value.real <= static_cast<double>(limits.lo)) return {.integer = limits.lo};
  if (value.real >= static_cast<double>(limits.hi)) return {.integer = limits.hi};
  return {.integer = static_cast<int64_t>(value.real)};
}

Scalar operate(Op op, DType operands, Scalar a, Scalar b) {
  return is_float(operands) ? on_floats(op, a.real, b.real) : on_integers(op, operands, a.integer, b.integer);
}

Scalar value_of(const Expr& number) {
  return {number.as_float().value_or(0), number.as_integer().value_or(0)};
}

Scalar accumulate(Reduce reduce, DType dtype, Scalar total, Scalar term) {
  if (reduce == Reduce::Sum && is_float(dtype)) return {.real = total.real + term.real};
  return std::isnan(term.real) ? term : operate(combiner_of(reduce), dtype, total, term);
}

}  // namespace hone
