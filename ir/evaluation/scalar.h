#pragma once

#include <cstdint>

#include "ir/task.h"

// What each operation means for single elements. Each float operation rounds to f32.
namespace hone {

// One element: `real` for floats, `integer` for the other types.
struct Scalar {
  double real = 0;
  int64_t integer = 0;
};

Scalar load_scalar(DType dtype, const void* element);
void store_scalar(DType dtype, Scalar value, void* element);

Scalar value_of(const Expr& number);
Scalar convert(DType from, DType to, Scalar value);

// Any operation from Op::Add on. One with a single operand ignores `b`.
Scalar operate(Op op, DType operands, Scalar a, Scalar b);

// One step of a reduction. A sum of floats is kept in double, for the caller to round when it ends. A NaN
// always comes through.
Scalar accumulate(Reduce reduce, DType dtype, Scalar total, Scalar term);

}  // namespace hone
