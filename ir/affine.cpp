#include "ir/affine.h"

#include <algorithm>
#include <optional>
#include <tuple>

namespace hone {
namespace {

// Sums that share subtrees can be exponentially large as trees. No index is that large.
constexpr int kMaxSizeToExpand = 4096;

int64_t wrap(int64_t value) {
  return static_cast<int32_t>(value);
}

// The hash of a read depends on where its tensor stands in a graph, which must not change a task's text. So
// such atoms come last, as they appear.
auto sort_key(const Expr& atom) {
  const bool is_axis = atom.op() == Op::Axis;
  return std::tuple(atom.reads_data(), !is_axis, is_axis ? atom.id() : 0,
                    atom.reads_data() ? Hash() : atom.hash());
}

void add_term(Affine& form, const Expr& atom, int64_t coefficient) {
  auto place = std::ranges::find_if(form.terms, [&](const auto& term) {
    return term.atom == atom || sort_key(term.atom) > sort_key(atom);
  });
  if (place == form.terms.end() || place->atom != atom) place = form.terms.insert(place, {atom, 0});
  place->coefficient = wrap(place->coefficient + coefficient);
  if (place->coefficient == 0) form.terms.erase(place);
}

// Adds scale * expr to the form. The factor is pushed down through sums and through products with a literal.
void accumulate(Affine& form, const Expr& expr, int64_t scale) {
  if (const auto value = expr.as_integer()) {
    form.constant = wrap(form.constant + scale * *value);
  } else if (expr.op() == Op::Add || expr.op() == Op::Sub) {
    accumulate(form, expr.arg(0), scale);
    accumulate(form, expr.arg(1), expr.op() == Op::Add ? scale : -scale);
  } else if (expr.op() == Op::Neg) {
    accumulate(form, expr.arg(0), -scale);
  } else if (const auto right = expr.op() == Op::Mul ? expr.arg(1).as_integer() : std::nullopt) {
    accumulate(form, expr.arg(0), wrap(scale * *right));
  } else if (const auto left = expr.op() == Op::Mul ? expr.arg(0).as_integer() : std::nullopt) {
    accumulate(form, expr.arg(1), wrap(scale * *left));
  } else {
    add_term(form, expr, scale);
  }
}

}  // namespace

int64_t Affine::coefficient_of(int axis_number) const {
  for (const Term& term : terms) {
    if (term.atom.op() == Op::Axis && term.atom.id() == axis_number) return term.coefficient;
  }
  return 0;
}

bool Affine::is_linear_in(int axis_number) const {
  return std::ranges::none_of(terms, [&](const Term& term) {
    return term.atom.op() != Op::Axis && term.atom.uses_axis(axis_number);
  });
}

Affine to_affine(const Expr& expr) {
  if (expr.size() > kMaxSizeToExpand) return {.terms = {{expr, 1}}};
  Affine form;
  accumulate(form, expr, 1);
  return form;
}

Expr to_expr(const Affine& form) {
  std::optional<Expr> sum;
  for (const auto& [atom, coefficient] : form.terms) {
    const Expr term = coefficient == 1 ? atom : atom * coefficient;
    sum = sum ? *sum + term : term;
  }
  if (!sum) return form.constant;
  return form.constant == 0 ? *sum : *sum + form.constant;
}

Affine add_scaled(const Affine& a, const Affine& b, int64_t scale) {
  Affine sum = a;
  sum.constant = wrap(sum.constant + scale * b.constant);
  for (const auto& [atom, coefficient] : b.terms) add_term(sum, atom, scale * coefficient);
  return sum;
}

}  // namespace hone
