// Follows the arithmetic that a model does on its shapes, where some extents are known only in a run. So
// (300 - n) * 6 + n * 6 is found to be 1800, and min(n, 300) to be at most 300.
#pragma once

#include <map>
#include <optional>

#include "ir/graph.h"
#include "ir/simplify.h"

namespace hone {

class SizeTracer {
 public:
  // `graph` must outlive it, and may grow.
  explicit SizeTracer(const Graph& graph) : graph_(graph) {}

  // Makes an i32[] a count: it is not looked into, and is known to lie in the range.
  void declare(int position, Interval range) { counts_[position] = range; }

  // Takes an integer or a condition that uses no axis, and gives the same over literals, counts and other
  // elements that cannot be followed. Integers become i32, and those beyond kMaxElements in size are clamped
  // to that.
  Expr operator()(const Expr& expr);

  // These take what that gives.
  Interval range_of(const Expr& traced) { return simplify_.bounds().of(traced); }
  static Hash identity_of(const Expr& traced);  // The same whatever the order of a sum's terms.

  // For a float: the integer that it was converted from, if any.
  std::optional<Expr> whole_number_in(const Expr& expr) { return follow(expr); }

 private:
  std::optional<Expr> follow(const Expr& expr);
  std::optional<Expr> follow_operation(const Expr& expr);
  std::optional<Expr> follow_read(const Expr& access);

  const Graph& graph_;
  std::map<int, Interval> counts_;
  Simplifier simplify_{{}};
  ExprMap<std::optional<Expr>> followed_;
  int depth_ = 0;
};

}  // namespace hone
