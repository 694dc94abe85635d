#include "frontend/onnx/types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "frontend/model_file.h"
#include "frontend/ops/elementwise.h"

namespace hone {
namespace {

// Which codes of a float of under 16 bits are no numbers.
enum class Specials : uint8_t {
  None,
  AllOnes,       // The greatest of each sign is NaN.
  NegativeZero,  // That is the only NaN.
  AsIeee,        // The greatest exponent is for infinity and NaN.
};

struct SmallFloat {
  int mantissa_bits = 0;
  int bias = 0;
  double greatest = 0;
  Specials specials = Specials::None;
};

struct Type {
  int number;
  std::string_view name;
  DType held_as;
  int bits;
  SmallFloat small = {};
};

constexpr int kHalf = 10;
constexpr int kDouble = 11;
constexpr int kBfloat = 16;

constexpr auto kTypes = std::to_array<Type>({
    {1, "float32", DType::F32, 32},
    {2, "uint8", DType::U8, 8},
    {3, "int8", DType::I8, 8},
    {4, "uint16", DType::U16, 16},
    {5, "int16", DType::I16, 16},
    {6, "int32", DType::I32, 32},
    {7, "int64", DType::I64, 64},
    {9, "bool", DType::Bool, 8},
    {kHalf, "float16", DType::F32, 16},
    {kDouble, "float64", DType::F32, 64},
    {kBfloat, "bfloat16", DType::F32, 16},
    {17, "float8e4m3fn", DType::F32, 8, {3, 7, 448, Specials::AllOnes}},
    {18, "float8e4m3fnuz", DType::F32, 8, {3, 8, 240, Specials::NegativeZero}},
    {19, "float8e5m2", DType::F32, 8, {2, 15, 57344, Specials::AsIeee}},
    {20, "float8e5m2fnuz", DType::F32, 8, {2, 16, 57344, Specials::NegativeZero}},
    {21, "uint4", DType::U8, 4},
    {22, "int4", DType::I8, 4},
    {23, "float4e2m1", DType::F32, 4, {1, 1, 6}},
    {25, "uint2", DType::U8, 2},
    {26, "int2", DType::I8, 2},
});

const Type& type_of(int64_t number) {
  static const std::map<int64_t, std::string> others{{8, "STRING"},      {12, "UINT32"},
                                                     {13, "UINT64"},     {14, "COMPLEX64"},
                                                     {15, "COMPLEX128"}, {24, "FLOAT8E8M0"}};
  const auto* found = std::ranges::find(kTypes, number, &Type::number);
  if (found != kTypes.end()) return *found;
  throw InputError(
      "the type {} is not supported; export the model with floats, bool and signed or narrow integers",
      others.contains(number) ? others.at(number) : std::to_string(number));
}

float decoded(const Type& type, unsigned code) {
  const auto [mantissa_bits, bias, greatest, specials] = type.small;
  const unsigned sign = 1U << (type.bits - 1);
  const auto exponent = static_cast<int>(code % sign >> mantissa_bits);
  const unsigned mantissa = code % (1U << mantissa_bits);
  double size = std::ldexp(mantissa + (exponent > 0 ? 1U << mantissa_bits : 0),
                           std::max(exponent, 1) - bias - mantissa_bits);
  if (size > greatest) size = specials == Specials::AsIeee && mantissa == 0 ? INFINITY : NAN;
  if (specials == Specials::NegativeZero && code == sign) size = NAN;
  return static_cast<float>(code >= sign ? -size : size);
}

float real_at(const Type& type, std::string_view stored, int64_t number) {
  uint64_t bits = 0;
  std::memcpy(&bits, &stored[number * type.bits / 8], ceil_div(type.bits, 8));
  if (type.number == kDouble) return static_cast<float>(std::bit_cast<double>(bits));
  if (type.number == kBfloat) return std::bit_cast<float>(static_cast<uint32_t>(bits << 16U));
  return decoded(type, (bits >> (number * type.bits % 8)) % (1U << type.bits));
}

// The distance between neighbouring values doubles with each power of two.
Expr rounded(const Expr& x, const SmallFloat& small, bool saturates) {
  const Expr size = apply(Op::Abs, {x});
  Expr step = std::ldexp(1.0, 1 - small.bias - small.mantissa_bits);
  for (int exponent = 2 - small.bias; std::ldexp(1.0, exponent) <= small.greatest; ++exponent)
    step = select(size < std::ldexp(1.0, exponent), step, std::ldexp(1.0, exponent - small.mantissa_bits));
  const Expr nearest = apply(Op::Round, {x / step}) * step;
  if (small.specials == Specials::None)
    return select(equal(x, x), clamp(nearest, -small.greatest, small.greatest), 0);
  if (saturates) return clamp(nearest, -small.greatest, small.greatest);
  const Expr beyond = small.specials == Specials::AsIeee ? select(x < 0, -INFINITY, INFINITY) : NAN;
  return select(apply(Op::Abs, {nearest}) > small.greatest, beyond, nearest);
}

}  // namespace

DType dtype_from_onnx(int64_t type) {
  return type_of(type).held_as;
}

std::string name_if_widened(int64_t type) {
  return std::string(type_of(type).name == long_name(type_of(type).held_as) ? "" : type_of(type).name);
}

int stored_bits_of(int64_t type) {
  return type_of(type).bits;
}

Interval limits_of_onnx(int64_t type) {
  const Type& own = type_of(type);
  if (own.bits >= 8) return limits_of(own.held_as);
  const int64_t least = is_unsigned(own.held_as) ? 0 : -(1 << (own.bits - 1));
  return {least, least + (1 << own.bits) - 1};
}

std::string widened(int64_t type, std::string stored, int64_t count) {
  const Type& own = type_of(type);
  if (own.bits == 8 * bytes_of(own.held_as)) return stored;
  require(std::ssize(stored) == ceil_div(count * own.bits, 8),
          "a constant of {} elements has {} bytes of data; the file is damaged", count, stored.size());
  if (type == kHalf) return widen_halves(stored);
  if (!is_float(own.held_as)) return widen_integers(stored, own.bits, !is_unsigned(own.held_as), count);
  std::string held(count * sizeof(float), '\0');
  for (int64_t k = 0; k < count; ++k) {
    const float value = real_at(own, stored, k);
    std::memcpy(&held[k * sizeof value], &value, sizeof value);
  }
  return held;
}

Value cast_to_onnx(const Value& x, int64_t type, bool saturates) {
  const Type& own = type_of(type);
  if (own.small.greatest > 0)
    return ops::map(
        x, [&](const Expr& value) { return rounded(cast(DType::F32, value), own.small, saturates); });

  if (own.bits >= 8) return ops::converted(x, own.held_as);
  const Interval limits = limits_of_onnx(type);
  return ops::map(x, [&](const Expr& value) {
    return cast(own.held_as, (cast(DType::I32, value) - limits.lo) % limits.extent() + limits.lo);
  });
}

int onnx_type_of(DType dtype) {
  return std::ranges::find(kTypes, dtype, &Type::held_as)->number;
}

void require_precision_for(int64_t type, bool is_chosen) {
  require(
      type != kDouble || is_chosen,
      "it has the type DOUBLE, and Hone computes in at most float32; pass --precision fp32 to allow that");
}

}  // namespace hone
