// Intervals are propagated from the leaves up, with two refinements. An i32 sum is put into affine form
// first, so that equal terms cancel: `(x + 3) - x` is [3, 3], however wide x is. And each arm of a select is
// analysed under its condition, which is what proves a padded read such as `select(x >= 1, a[x - 1], 0)`
// safe.
#include "ir/bounds.h"

#include <algorithm>
#include <cstdlib>

namespace hone {
namespace {

constexpr Interval kEither{0, 1};
constexpr Interval kTrue{1, 1};
constexpr Interval kFalse{0, 0};

// Each arm of a select is analysed afresh, which nested selects would make exponential.
constexpr int kMaxSizeToRefine = 64;

Interval hull(Interval a, Interval b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
}

// The hull of `combine` at the four corners; nothing if one of them overflows 64 bits.
template <typename Combine>
std::optional<Interval> at_corners(Interval a, Interval b, Combine combine) {
  std::optional<Interval> all;
  for (const int64_t x : {a.lo, a.hi}) {
    for (const int64_t y : {b.lo, b.hi}) {
      int64_t result = 0;
      if (combine(x, y, &result)) return std::nullopt;
      all = hull(all.value_or(Interval{result, result}), {result, result});
    }
  }
  return all;
}

constexpr auto kAdd = [](int64_t x, int64_t y, int64_t* out) { return __builtin_add_overflow(x, y, out); };
constexpr auto kSub = [](int64_t x, int64_t y, int64_t* out) { return __builtin_sub_overflow(x, y, out); };
constexpr auto kMul = [](int64_t x, int64_t y, int64_t* out) { return __builtin_mul_overflow(x, y, out); };
constexpr auto kDiv = [](int64_t x, int64_t y, int64_t* out) {
  *out = floor_div(x, y);
  return false;
};

// Nothing where there is no rule. An operation with one operand ignores `b`.
std::optional<Interval> of_arithmetic(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::Add: return at_corners(a, b, kAdd);
    case Op::Sub: return at_corners(a, b, kSub);
    case Op::Mul: return at_corners(a, b, kMul);
    case Op::Neg: return at_corners({0, 0}, a, kSub);
    case Op::Div:
      if (b.lo > 0) return at_corners(a, b, kDiv);
      // The divisor may be negative or 0, but no quotient is larger in magnitude than its dividend.
      return at_corners(a, {-1, 1}, kMul);
    case Op::Mod:
      if (b.lo <= 0) return std::nullopt;
      return Interval{0, a.lo >= 0 ? std::min(a.hi, b.hi - 1) : b.hi - 1};
    case Op::Abs:
      if (a.lo == INT64_MIN) return std::nullopt;
      return Interval{std::max({int64_t{0}, a.lo, -a.hi}), std::max(std::abs(a.lo), std::abs(a.hi))};
    case Op::Min:
    case Op::And: return Interval{std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
    case Op::Max:
    case Op::Or: return Interval{std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    case Op::Not: return Interval{1 - a.hi, 1 - a.lo};
    case Op::Cast: return a;
    default: return std::nullopt;
  }
}

bool is_sum_or_multiple(const Expr& expr) {
  return expr.op() == Op::Add || expr.op() == Op::Sub || expr.op() == Op::Mul || expr.op() == Op::Neg;
}

}  // namespace

Bounds Bounds::assuming(const Expr& condition, bool truth) {
  Bounds inner(axes_);
  inner.never_negative_ = never_negative_;
  learn(condition, truth, inner.never_negative_);
  return inner;
}

// Turns a condition into forms that are never negative: `a < b` gives b - a - 1, and `a == b` gives both b -
// a and a - b. A disjunction or a `!=` is no single interval, and teaches nothing.
void Bounds::learn(const Expr& condition, bool truth, std::vector<Affine>& facts) {
  const Op op = condition.op();
  if (op == Op::Not) {
    learn(condition.arg(0), !truth, facts);
  } else if (op == (truth ? Op::And : Op::Or)) {
    for (const Expr& arg : condition.args()) learn(arg, truth, facts);
  } else if (op >= Op::Less && op <= Op::NotEqual && condition.arg(0).dtype() == DType::I32) {
    const Affine left = to_affine(condition.arg(0));
    const Affine right = to_affine(condition.arg(1));
    // A fact holds for whole numbers, so nothing in it may wrap as an i32 does.
    const auto may_wrap = [](const auto& term) { return std::abs(term.coefficient) > INT32_MAX / 2; };
    if (!of(left) || !of(right) || std::ranges::any_of(left.terms, may_wrap) ||
        std::ranges::any_of(right.terms, may_wrap))
      return;
    const auto at_most = [&](const Affine& a, const Affine& b, bool strictly) {
      facts.push_back(add_scaled(b, a, -1));
      facts.back().constant = b.constant - a.constant - (strictly ? 1 : 0);
    };
    if (op == Op::Less || op == Op::LessEqual) {
      at_most(truth ? left : right, truth ? right : left, truth == (op == Op::Less));
    } else if (truth == (op == Op::Equal)) {
      at_most(left, right, false);
      at_most(right, left, false);
    }
  }
}

// Uses the facts whose terms are the form's own, or their negation. From x - 1 >= 0 follows x + 2 >= 3, and
// from 95 - x >= 0 follows x + 2 <= 97. Facts are never scaled or combined.
Interval Bounds::narrowed(const Affine& form, Interval known) const {
  for (const Affine& fact : never_negative_) {
    if (add_scaled(form, fact, -1).terms.empty())
      known.lo = std::max(known.lo, form.constant - fact.constant);
    if (add_scaled(form, fact, 1).terms.empty()) known.hi = std::min(known.hi, form.constant + fact.constant);
  }
  return known;
}

std::optional<Interval> Bounds::of(const Affine& form) {
  std::optional<Interval> sum = Interval{form.constant, form.constant};
  for (const auto& [atom, coefficient] : form.terms) {
    const std::optional<Interval> term = at_corners(of(atom), {coefficient, coefficient}, kMul);
    sum = sum && term ? at_corners(*sum, *term, kAdd) : std::nullopt;
  }
  if (sum && !form.terms.empty()) sum = narrowed(form, *sum);
  return sum && limits_of(DType::I32).contains(*sum) ? sum : std::nullopt;
}

// Decides a comparison of a with b by the sign of the gap b - a.
Interval Bounds::compare(const Expr& comparison) {
  const Expr& a = comparison.arg(0);
  const Expr& b = comparison.arg(1);
  if (is_float(a.dtype())) return kEither;
  std::optional<Interval> gap = at_corners(of(b), of(a), kSub);
  if (a.dtype() == DType::I32) {
    // Terms that both sides share cancel.
    const Affine left = to_affine(a);
    const Affine right = to_affine(b);
    if (gap && limits_of(DType::I32).contains(*gap) && of(left) && of(right)) {
      gap = of(add_scaled(right, left, -1)).value_or(*gap);
    }
  }
  if (!gap) return kEither;
  const auto verdict = [](bool always, bool never) { return always ? kTrue : (never ? kFalse : kEither); };
  const bool same = *gap == Interval{0, 0};
  const bool apart = gap->lo > 0 || gap->hi < 0;
  switch (comparison.op()) {
    case Op::Less: return verdict(gap->lo > 0, gap->hi <= 0);
    case Op::LessEqual: return verdict(gap->lo >= 0, gap->hi < 0);
    case Op::Equal: return verdict(same, apart);
    default: return verdict(apart, same);
  }
}

// The range before any wrapping, so it may exceed the type's.
std::optional<Interval> Bounds::derive(const Expr& expr) {
  if (expr.op() == Op::Axis) return axes_.at(expr.id());
  if (expr.op() >= Op::Less && expr.op() <= Op::NotEqual) return compare(expr);
  if (expr.op() == Op::Select) {
    const Expr& condition = expr.arg(0);
    if (expr.size() > kMaxSizeToRefine) return hull(of(expr.arg(1)), of(expr.arg(2)));
    return hull(assuming(condition, true).of(expr.arg(1)), assuming(condition, false).of(expr.arg(2)));
  }
  if (expr.op() < Op::Cast || is_float(expr.arg(0).dtype())) return limits_of(expr.dtype());
  if (expr.dtype() == DType::I32 && is_sum_or_multiple(expr)) {
    const Affine form = to_affine(expr);
    // A product such as x * y is its own only atom, and asking for its form's range would never end.
    if (form.terms.size() != 1 || form.terms[0].atom != expr) return of(form);
  }
  return of_arithmetic(expr.op(), of(expr.arg(0)), of(expr.args().back()));
}

Interval Bounds::of(const Expr& expr) {
  if (const auto value = expr.as_integer()) return {*value, *value};
  if (const auto known = known_.find(expr); known != known_.end()) return known->second;
  const Interval limits = limits_of(expr.dtype());
  Interval result = derive(expr).value_or(limits);
  if (!limits.contains(result)) result = limits;
  if (!never_negative_.empty() && expr.dtype() == DType::I32)
    result = narrowed({.terms = {{expr, 1}}}, result);
  return known_.emplace(expr, result).first->second;
}

bool Bounds::may_overflow(const Expr& expr) {
  if (!is_sum_or_multiple(expr) || is_float(expr.dtype())) return false;
  const std::optional<Interval> exact = derive(expr);
  return !exact || !limits_of(expr.dtype()).contains(*exact);
}

}  // namespace hone
