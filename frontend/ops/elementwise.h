// Elementwise operators and broadcasting.
//
// This folder holds the operators that all formats share, a family to a file. Each adds stages to its
// operands' graph. They take channels first, whatever the format: a layout is chosen later, and makes the
// transposes around them free. All throw InputError for operands that do not fit.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// NumPy's rule: shapes line up at their last dimension, and an extent of 1 stretches to match the other.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// Reads `x` where a result that it is broadcast to has the indices `at`.
Expr broadcast_at(const Value& x, const Indices& at);

// map() applies a formula to each element of one tensor. zip(), where() and power() broadcast their operands.
Value map(const Value& x, const std::function<Expr(const Expr&)>& formula);
Value map(const Value& x, Op op);
Value converted(const Value& x, DType dtype);
Value zip(const Value& a, const Value& b, const std::function<Expr(const Expr&, const Expr&)>& formula);
Value zip(const Value& a, const Value& b, Op op);
Value where(const Value& condition, const Value& a, const Value& b);

Value power(const Value& base, const Value& exponent);

// Formulas for map() and zip().
Expr product(const Expr& a, const Expr& b);  // Of narrow integers in i32, or in i64 if one is that.
Expr relu(const Expr& x);
Expr prelu(const Expr& x, const Expr& slope);
Expr elu(const Expr& x, double alpha);
Expr hard_swish(const Expr& x);
Expr gelu(const Expr& x, bool by_tanh);
Expr softplus(const Expr& x);
Expr log1p(const Expr& x);
Expr expm1(const Expr& x);
Expr sign(const Expr& x);

// Integer quotients round towards zero, as in C.
Expr divide(const Expr& a, const Expr& b);

// The truncated remainder has the sign of the dividend, as in C; the floored one that of the divisor, as in
// Python.
Expr truncated_remainder(const Expr& a, const Expr& b);
Expr floored_remainder(const Expr& a, const Expr& b);

// Keeps a finite float product from being fused into a following addition as an FMA. It is then rounded on
// its own, as matching a reference bit for bit requires.
Expr unfused(const Expr& product);

}  // namespace hone::ops
