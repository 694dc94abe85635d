// ONNX's element types. Those that Hone lacks are held in one that has all their values, but for float64,
// which is rounded to float32. Types go by their numbers in TensorProto.DataType.
#pragma once

#include <string>

#include "frontend/graph_builder.h"

namespace hone {

// The type in which Hone holds one. Throws InputError for those that it cannot.
DType dtype_from_onnx(int64_t type);

int onnx_type_of(DType dtype);

// Throws InputError for float64, which data may have only if the user has chosen a precision.
void require_precision_for(int64_t type, bool is_chosen);

// Such as "float16"; empty if that is the type that it is held in.
std::string name_if_widened(int64_t type);

// Of one element in a file.
int stored_bits_of(int64_t type);

// The values of an integer type.
Interval limits_of_onnx(int64_t type);

// From `count` elements as a file stores them to the same as Hone holds them.
std::string widened(int64_t type, std::string stored, int64_t count);

// What a cast to the type makes of `x`. Floats of under 16 bits are rounded, and integers of under 8 wrap. A
// float beyond such a type's range becomes its greatest if it `saturates`, and otherwise infinite or NaN.
Value cast_to_onnx(const Value& x, int64_t type, bool saturates = true);

}  // namespace hone
