// The task language's operations as vector code. Floats follow IEEE 754 operation by operation, except in
// multiply_add(): Halide's default would let LLVM assume that there are no infinities or NaNs.
#pragma once

#include <vector>

#include "codegen/tiles/halide_ir.h"
#include "ir/expr.h"

namespace hone {

// A scalar constant.
Value emit_literal(const Expr& number);

// Any operation from Op::Cast on, except those of integers.h. `operands` are bound in `code` and equally
// wide.
Value emit_operation(const Expr& node, const std::vector<Value>& operands, Sequence& code);

// a * b + c, which may fuse and reassociate with others of its kind.
Value multiply_add(const Value& a, const Value& b, const Value& c);

}  // namespace hone
