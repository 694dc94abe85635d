// The ranges of integer expressions, by which reads are proved to stay in their tensors and conditions are
// decided at compile time.
#pragma once

#include <optional>
#include <vector>

#include "ir/affine.h"
#include "ir/expr.h"

namespace hone {

// Interval analysis of integer and bool expressions. Answers may be too wide, never too narrow. Results are
// memoized, so one object serves one thread.
class Bounds {
 public:
  // `axes[k]` is the range of axis k.
  explicit Bounds(std::vector<Interval> axes) : axes_(std::move(axes)) {}

  // The same axes, in the places where `condition` has the given truth.
  Bounds assuming(const Expr& condition, bool truth);

  // The whole range of the type if nothing better is known, or if the operation may wrap. A condition gives
  // [1, 1] if it always holds, [0, 0] if it never does, and otherwise [0, 1].
  Interval of(const Expr& expr);

  // The form's value in whole numbers; nothing if it may leave i32 and so wrap.
  std::optional<Interval> of(const Affine& form);

  // Whether the outermost operation is an integer +, - or * that may wrap.
  bool may_overflow(const Expr& expr);

 private:
  void learn(const Expr& condition, bool truth, std::vector<Affine>& facts);
  std::optional<Interval> derive(const Expr& expr);
  Interval compare(const Expr& comparison);
  Interval narrowed(const Affine& form, Interval known) const;

  std::vector<Interval> axes_;
  std::vector<Affine> never_negative_;  // What the assumed conditions say: each of these is >= 0.
  ExprMap<Interval> known_;
};

}  // namespace hone
