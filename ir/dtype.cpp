#include "ir/dtype.h"

#include <array>

namespace hone {
namespace {

struct Facts {
  DType dtype;
  std::string_view short_name;
  std::string_view long_name;
  int bytes;
  Interval limits;
};

// In the order of DType. F32 has the widest limits, so that any integer literal may become a float.
constexpr std::array<Facts, 8> kFacts{{
    {DType::F32, "f32", "float32", 4, {INT64_MIN, INT64_MAX}},
    {DType::I64, "i64", "int64", 8, {INT64_MIN, INT64_MAX}},
    {DType::I32, "i32", "int32", 4, {INT32_MIN, INT32_MAX}},
    {DType::I16, "i16", "int16", 2, {INT16_MIN, INT16_MAX}},
    {DType::I8, "i8", "int8", 1, {INT8_MIN, INT8_MAX}},
    {DType::U8, "u8", "uint8", 1, {0, UINT8_MAX}},
    {DType::Bool, "bool", "bool", 1, {0, 1}},
    {DType::U16, "u16", "uint16", 2, {0, UINT16_MAX}},
}};

const Facts& facts_of(DType dtype) {
  return kFacts.at(static_cast<size_t>(dtype));
}

}  // namespace

std::string_view short_name(DType dtype) {
  return facts_of(dtype).short_name;
}
std::string_view long_name(DType dtype) {
  return facts_of(dtype).long_name;
}
int bytes_of(DType dtype) {
  return facts_of(dtype).bytes;
}
Interval limits_of(DType dtype) {
  return facts_of(dtype).limits;
}

std::optional<DType> parse_dtype(std::string_view name) {
  for (const Facts& facts : kFacts) {
    if (name == facts.short_name || name == facts.long_name) return facts.dtype;
  }
  return std::nullopt;
}

}  // namespace hone
