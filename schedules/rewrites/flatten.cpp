#include "schedules/rewrites/flatten.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/simplify.h"

namespace hone {
namespace {

// Only comparisons of i32 can show that an index is in range.
bool can_bound_indices(const Expr& condition) {
  if (condition.op() >= Op::And && condition.op() <= Op::Not)
    return std::ranges::any_of(condition.args(), can_bound_indices);
  return condition.op() >= Op::Less && condition.op() <= Op::NotEqual &&
         condition.arg(0).dtype() == DType::I32;
}

class Flattener {
 public:
  Flattener(const Nest& nest, const std::vector<Layout>& layouts)
      : layouts_(layouts), simplify_(nest.ranges()) {}

  Expr offset_of(int tensor, const std::vector<Expr>& indices) {
    const Layout& layout = layouts_[tensor];
    Expr offset = 0;
    for (size_t dim = 0; dim < indices.size(); ++dim)
      offset = offset + (indices[dim] - layout.origin[dim]) * layout.strides[dim];
    return simplify_(offset);
  }

  Expr flattened(const Expr& expr, const Expr& guard) { return simplify_(convert(simplify_(expr), guard)); }

 private:
  // Whether the read could be out of range, judged without the conditions around it.
  bool may_stray(const Expr& access) {
    const Layout& layout = layouts_[access.id()];
    std::vector<Expr> local = access.args();
    for (size_t dim = 0; dim < local.size(); ++dim) local[dim] = local[dim] - layout.origin[dim];
    return !stays_inside(local, layout.shape, simplify_.bounds());
  }

  bool has_stray_read(const Expr& expr) {
    if (!expr.reads_data()) return false;
    if (const auto known = has_stray_read_.find(expr); known != has_stray_read_.end()) return known->second;
    const bool found = (expr.op() == Op::Read && may_stray(expr)) ||
                       std::ranges::any_of(expr.args(), [&](const Expr& arg) { return has_stray_read(arg); });
    return has_stray_read_[expr] = found;
  }

  // `outer_guard` is the conjunction of the conditions around `expr`. It is dropped where no read needs it,
  // so that a subexpression which is shared under different conditions is converted only once.
  Expr convert(const Expr& expr, const Expr& outer_guard) {
    if (!expr.reads_data()) return expr;
    const Expr guard = has_stray_read(expr) ? outer_guard : boolean(true);
    const std::pair key(expr.hash(), guard.hash());
    if (const auto known = done_.find(key); known != done_.end()) return known->second;

    std::vector<Expr> args;
    for (const Expr& arg : expr.args()) {
      const bool is_guarded_arm = expr.op() == Op::Select && !args.empty() && can_bound_indices(args[0]);
      args.push_back(
          convert(arg, !is_guarded_arm ? guard : guard && (args.size() == 1 ? args[0] : !args[0])));
    }
    const Expr result =
        expr.op() != Op::Read
            ? expr.with_args(std::move(args))
            : Expr(Op::Load, expr.dtype(),
                   {offset_of(expr.id(), args), may_stray(expr) ? guard : boolean(true)}, expr.id());
    return done_.emplace(key, result).first->second;
  }

  const std::vector<Layout>& layouts_;
  Simplifier simplify_;
  ExprMap<bool> has_stray_read_;
  std::map<std::pair<Hash, Hash>, Expr> done_;
};

}  // namespace

bool stays_inside(const std::vector<Expr>& indices, const Shape& shape, Bounds& bounds) {
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    if (!indices_of(shape[dim]).contains(bounds.of(indices[dim]))) return false;
  }
  return true;
}

Nest flatten(Nest nest, const std::vector<Expr>& stored_at, const Expr& is_wanted,
             const std::vector<Layout>& layouts) {
  Flattener flattener(nest, layouts);
  nest.term = flattener.flattened(nest.term, is_wanted);
  nest.value = flattener.flattened(nest.value, is_wanted);
  nest.offset = flattener.offset_of(nest.buffer, stored_at);
  return nest;
}

}  // namespace hone
