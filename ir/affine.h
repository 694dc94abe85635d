// The normal form of index arithmetic. Strides are read off it, and bounds and simplification work on it.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/expr.h"

namespace hone {

// An i32 expression as constant + sum of coefficient * atom. An atom is an axis, or anything else that is not
// a sum or a multiple, such as `x / 2`. Like i32 itself, the form is exact modulo 2^32. For example,
// `2 * (x + y / 4) - x + 3` has the terms 1 * x and 2 * (y / 4), and the constant 3.
struct Affine {
  struct Term {
    Expr atom;
    int64_t coefficient;
  };
  std::vector<Term> terms;  // Axes first, by number; no zero coefficients.
  int64_t constant = 0;

  // The step along an axis, not counting its uses inside other atoms.
  int64_t coefficient_of(int axis_number) const;
  // Whether the axis is used in no atom but itself.
  bool is_linear_in(int axis_number) const;
};

// `expr` must be i32. Atoms are not looked into, and a very large expression becomes a single atom.
Affine to_affine(const Expr& expr);

// Equal forms without data give equal expressions. The constant is added last.
Expr to_expr(const Affine& form);

// a + scale * b
Affine add_scaled(const Affine& a, const Affine& b, int64_t scale);

}  // namespace hone
