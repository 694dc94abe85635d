// Simplification of indices and conditions, given the ranges of the axes.
#pragma once

#include <vector>

#include "ir/bounds.h"
#include "ir/expr.h"

namespace hone {

// Puts integer arithmetic into a normal form and decides the conditions that the axes' ranges settle. Float
// arithmetic is never touched. Results are remembered, so keep one Simplifier for related expressions.
class Simplifier {
 public:
  // `axes[k]` is the range of axis k. A result equals its source only within these ranges.
  explicit Simplifier(std::vector<Interval> axes) : bounds_(std::move(axes)) {}

  Expr operator()(const Expr& expr);
  Bounds& bounds() { return bounds_; }

  // For one whose operands are simplified already.
  Expr simplify_node(const Expr& node);

 private:
  Expr simplify_division(const Expr& node, int64_t divisor);

  Bounds bounds_;
  ExprMap<Expr> done_;
};

}  // namespace hone
