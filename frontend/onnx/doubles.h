// Exporters work out sizes in float64, as in floor(100 * 0.29), where float32 would give another number. Hone
// has no such type: a constant of it is held as float32, and a small one also exactly, as the bits of an i64
// tensor.
#pragma once

#include "frontend/graph_builder.h"

namespace hone {

constexpr int64_t kMostExactDoubles = 4096;

// Converts a constant of any type to float64, and gives the bits.
Value as_double_bits(const Value& constant);
// Rounds to float32, or towards zero to an integer.
Value from_double_bits(const Value& bits, DType dtype);

// The ONNX operator of this name on such bits; nothing if it is none of the arithmetic ones.
std::optional<Value> on_double_bits(const std::string& op, const std::vector<Value>& operands);

}  // namespace hone
