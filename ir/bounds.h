#pragma once

#include <optional>
#include <vector>

#include "ir/affine.h"
#include "ir/expr.h"

namespace hone {

// Interval analysis of integer and bool expressions. Answers may be too wide, never too narrow.
class Bounds {
 public:
  explicit Bounds(std::vector<Interval> axes) : axes_(std::move(axes)) {}

  // The same axes, in the places where `condition` has the given truth.
  Bounds assuming(const Expr& condition, bool truth);

  Interval of(const Expr& expr);

  // The form's value in whole numbers; nothing if it may leave i32 and so wrap.
  std::optional<Interval> of(const Affine& form);

  // Whether an integer operation may wrap.
  bool may_overflow(const Expr& expr);

 private:
  void learn(const Expr& condition, bool truth, std::vector<Affine>& facts);
  std::optional<Interval> derive(const Expr& expr);
  Interval compare(const Expr& comparison);
  Interval narrowed(const Affine& form, Interval known) const;

  std::vector<Interval> axes_;
  std::vector<Affine> never_negative_;
  ExprMap<Interval> known_;
};

}  // namespace hone
