#include "frontend/size_tracer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "ir/evaluation/scalar.h"
#include "ir/limits.h"

namespace hone {
namespace {

// Shapes are small tensors, and what is done to them is short.
constexpr int64_t kMostStepsFollowed = 256;
constexpr int64_t kMostTermsFollowed = 8;
constexpr int kMostNodes = 400;
constexpr int kDeepest = 400;

std::optional<Expr> as_size(DType dtype, Scalar value) {
  if (dtype == DType::Bool) return boolean(value.integer != 0);
  if (!is_float(dtype)) return std::clamp(value.integer, -kMaxElements, kMaxElements);
  const bool is_whole = std::abs(value.real) <= kMaxElements && value.real == std::floor(value.real);
  return is_whole ? std::optional<Expr>(static_cast<int64_t>(value.real)) : std::nullopt;
}

std::optional<Expr> as_it_is(const Expr& expr) {
  if (is_float(expr.dtype())) return std::nullopt;
  if (expr.dtype() == DType::Bool) return expr;
  return cast(DType::I32, is_narrow(expr.dtype()) ? expr : clamp(expr, -kMaxElements, kMaxElements));
}

}  // namespace

Expr SizeTracer::operator()(const Expr& expr) {
  return follow(expr).value();
}

Hash SizeTracer::identity_of(const Expr& traced) {
  if (traced.dtype() != DType::I32) return traced.hash();
  const Affine form = to_affine(traced);
  std::set<std::string> terms;
  for (const auto& [atom, coefficient] : form.terms)
    terms.insert(fmt::format("{}*{}", to_string(atom.hash()), coefficient));
  return hash_of(fmt::format("{}+{}", fmt::join(terms, "+"), form.constant));
}

std::optional<Expr> SizeTracer::follow(const Expr& expr) {
  if (expr.op() == Op::Literal) return as_size(expr.dtype(), value_of(expr));
  if (const auto known = followed_.find(expr); known != followed_.end()) return known->second;
  std::optional<Expr> result;
  if (++depth_ < kDeepest) result = expr.op() == Op::Read ? follow_read(expr) : follow_operation(expr);
  --depth_;
  if (!result || result->size() > kMostNodes) result = as_it_is(expr);
  return followed_[expr] = result ? std::optional(simplify_(*result)) : std::nullopt;
}

std::optional<Expr> SizeTracer::follow_operation(const Expr& expr) {
  const Op op = expr.op();
  const bool is_exact = (op >= Op::Cast && op <= Op::Abs) || (op >= Op::Less && op <= Op::Round);
  if (!is_exact || is_narrow(expr.dtype()) || (op == Op::Div && is_float(expr.dtype()))) return std::nullopt;
  std::vector<Expr> args;
  for (const Expr& arg : expr.args()) {
    const std::optional<Expr> own = follow(arg);
    if (!own) return std::nullopt;
    // The arm that is not taken may read outside its tensor.
    if (op == Op::Select && args.empty() && own->as_integer())
      return follow(expr.arg(*own == boolean(true) ? 1 : 2));
    args.push_back(*own);
  }
  if (op >= Op::Floor) return args[0];
  if (op != Op::Cast) return apply(op, args);
  if (expr.dtype() == DType::Bool) return !equal(args[0], 0);
  return args[0].dtype() == DType::Bool ? select(args[0], 1, 0) : args[0];
}

std::optional<Expr> SizeTracer::follow_read(const Expr& access) {
  if (const auto count = counts_.find(access.id()); count != counts_.end())
    return clamp(access, count->second.lo, count->second.hi);
  const Node& node = graph_.nodes[access.id()];
  const Tensor& tensor = node.tensor;
  std::vector<Expr> at;
  int64_t offset = 0;
  for (const Expr& index : access.args()) {
    const std::optional<int64_t> place = (*this)(index).as_integer();
    if (!place || !indices_of(tensor.shape[at.size()]).contains({*place, *place})) return std::nullopt;
    offset = offset * tensor.shape[at.size()] + *place;
    at.emplace_back(*place);
  }
  if (node.data)
    return as_size(tensor.dtype, load_scalar(tensor.dtype, &(*node.data)[offset * bytes_of(tensor.dtype)]));
  if (tensor.is_input() || tensor.iterations() > kMostStepsFollowed) return std::nullopt;
  if (tensor.reduce == Reduce::None) return follow(substitute(tensor.body, at));

  if (tensor.axes.size() != at.size() + 1 || tensor.axes.back().extent > kMostTermsFollowed)
    return std::nullopt;
  at.emplace_back(0);
  Expr total = substitute(tensor.body, at);
  for (int64_t step = 1; step < tensor.axes.back().extent; ++step) {
    at.back() = step;
    total = apply(combiner_of(tensor.reduce), {total, substitute(tensor.body, at)});
  }
  return follow(total);
}

}  // namespace hone
