// One pass from the leaves up. At each node, a value whose interval is a single point becomes a literal, a
// min or max whose order is known becomes an operand, and an i32 sum is rebuilt from its affine form. With x
// in [0, 7], `min(x, 9) + 1 + x` becomes `x * 2 + 1`, and `x < 8` becomes true.
#include "ir/simplify.h"

#include <algorithm>
#include <utility>

namespace hone {

namespace {

// x / d * d + x % d is x, which undoes a reshape.
Affine rejoined(Affine form) {
  for (const auto& [atom, coefficient] : form.terms) {
    const int64_t divisor = atom.op() == Op::Mod ? atom.arg(1).as_integer().value_or(0) : 0;
    if (divisor <= 0) continue;
    const Expr quotient = atom.arg(0) / divisor;
    const auto partner = std::ranges::find(form.terms, quotient, &Affine::Term::atom);
    if (partner == form.terms.end() || partner->coefficient != coefficient * divisor) continue;
    return rejoined(add_scaled(form, to_affine(atom.arg(0) - quotient * divisor - atom), coefficient));
  }
  return form;
}

}  // namespace

Expr Simplifier::operator()(const Expr& expr) {
  if (expr.op() == Op::Literal) return expr;
  if (const auto known = done_.find(expr); known != done_.end()) return known->second;

  // The arm that is not taken is often most of the expression.
  const auto taken = expr.op() == Op::Select ? (*this)(expr.arg(0)).as_integer() : std::nullopt;
  if (taken) return done_.emplace(expr, (*this)(expr.arg(*taken != 0 ? 1 : 2))).first->second;

  std::vector<Expr> args;
  args.reserve(expr.args().size());
  for (const Expr& arg : expr.args()) args.push_back((*this)(arg));
  return done_.emplace(expr, simplify_node(expr.with_args(std::move(args)))).first->second;
}

Expr Simplifier::simplify_node(const Expr& node) {
  if (node.op() == Op::Load && node.arg(1) == boolean(false)) return literal(node.dtype(), 0);
  if (node.op() == Op::Select && node.arg(1) == node.arg(2)) return node.arg(1);
  if (node.op() == Op::Cast) return cast(node.dtype(), node.arg(0));
  if (is_float(node.dtype())) return node;
  if (const Interval range = bounds_.of(node); range.lo == range.hi) return literal(node.dtype(), range.lo);

  switch (node.op()) {
    case Op::And:
    case Op::Or:
      // A literal that decides the result was folded above, so any that is left is neutral.
      if (node.arg(0).as_integer()) return node.arg(1);
      return node.arg(1).as_integer() ? node.arg(0) : node;
    case Op::Min:
    case Op::Max:
      for (const size_t lesser : {0, 1}) {
        if (bounds_.of(node.arg(lesser) <= node.arg(1 - lesser)).lo == 1) {
          return node.arg(node.op() == Op::Min ? lesser : 1 - lesser);
        }
      }
      return node;
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg: return node.dtype() == DType::I32 ? to_expr(rejoined(to_affine(node))) : node;
    case Op::Div:
    case Op::Mod: {
      const int64_t divisor = node.arg(1).as_integer().value_or(0);
      return node.dtype() == DType::I32 && divisor > 0 ? simplify_division(node, divisor) : node;
    }
    default: return node;
  }
}

// Writes the dividend as divisor * whole + rest, so that (4 * t + 3) / 4 becomes t and (4 * t + 3) % 4
// becomes 3.
Expr Simplifier::simplify_division(const Expr& node, int64_t divisor) {
  const Affine dividend = to_affine(node.arg(0));
  Affine whole{.constant = floor_div(dividend.constant, divisor)};
  Affine rest{.constant = euclidean_mod(dividend.constant, divisor)};
  for (const auto& [atom, coefficient] : dividend.terms) {
    if (coefficient % divisor == 0) {
      whole.terms.push_back({atom, coefficient / divisor});
    } else {
      rest.terms.push_back({atom, coefficient});
    }
  }
  const std::optional<Interval> range = bounds_.of(rest);
  if (!range || !bounds_.of(dividend)) return node;

  // If all values of the rest have one quotient, no division is left. With i in [0, 3], (4 * t + i) / 4 is t.
  // Otherwise only the rest is divided: with i in [0, 7], it is t + i / 4.
  const int64_t carry = floor_div(range->lo, divisor);
  if (carry == floor_div(range->hi, divisor)) {
    whole.constant += carry;
    rest.constant -= carry * divisor;
    return to_expr(node.op() == Op::Div ? whole : rest);
  }
  if (node.op() == Op::Mod) return to_expr(rest) % divisor;
  return to_expr(add_scaled(whole, to_affine(to_expr(rest) / divisor), 1));
}

}  // namespace hone
