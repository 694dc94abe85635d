// Unrolling: one expression with many sets of values for its axes.
#pragma once

#include <map>
#include <span>

#include "ir/simplify.h"

namespace hone {

// Gives what substitute() and then the simplifier would. But it never enters the arm of a select that is not
// taken, and a part whose own axes have the same values as in an earlier call is not worked out again. So
// unrolling costs about what its results are long.
class Specializer {
 public:
  // `simplify` must outlive it.
  explicit Specializer(Simplifier& simplify) : simplify_(simplify) {}

  // Axes past the end of `values` stay.
  Expr operator()(const Expr& expr, std::span<const Expr> values);

 private:
  Simplifier& simplify_;
  std::map<Hash, Expr> done_;
};

}  // namespace hone
