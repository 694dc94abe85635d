// The element types of tensors and expressions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/arithmetic.h"

namespace hone {

// The type of a tensor's elements. A Bool is stored as one byte, 0 or 1. Keys hash the names, not the order.
enum class DType : uint8_t { F32, I64, I32, I16, I8, U8, Bool, U16 };

// The name in the task language ("f32") and NumPy's ("float32").
std::string_view short_name(DType dtype);
std::string_view long_name(DType dtype);

// Takes either name.
std::optional<DType> parse_dtype(std::string_view name);

int bytes_of(DType dtype);
constexpr bool is_float(DType dtype) {
  return dtype == DType::F32;
}

// The types of quantized tensors.
constexpr bool is_narrow(DType dtype) {
  return dtype == DType::I8 || dtype == DType::U8 || dtype == DType::I16 || dtype == DType::U16;
}
constexpr bool is_unsigned(DType dtype) {
  return dtype == DType::U8 || dtype == DType::U16;
}

// The values that an integer type or Bool can hold.
Interval limits_of(DType dtype);

}  // namespace hone
