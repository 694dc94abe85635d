// What each operation means for single elements; both evaluators are built on this. Each float operation is
// done in double and rounded to f32, and integers wrap to their type.
#pragma once

#include <cstdint>

#include "ir/task.h"

namespace hone {

// One element: `real` for floats, `integer` for the other types.
struct Scalar {
  double real = 0;
  int64_t integer = 0;
};

// `element` points to bytes_of(dtype) bytes, and need not be aligned.
Scalar load_scalar(DType dtype, const void* element);
void store_scalar(DType dtype, Scalar value, void* element);

// The value of a literal; zero for any other expression.
Scalar value_of(const Expr& number);
// A cast between two different types. An integer wraps. A float rounds towards zero and saturates, and NaN
// gives 0. To Bool, anything but zero is true.
Scalar convert(DType from, DType to, Scalar value);

// Any operation from Op::Add on. One with a single operand ignores `b`.
Scalar operate(Op op, DType operands, Scalar a, Scalar b);

// One step of a reduction. A sum of floats is kept in double, for the caller to round when it ends. A NaN
// always comes through.
Scalar accumulate(Reduce reduce, DType dtype, Scalar total, Scalar term);

}  // namespace hone
