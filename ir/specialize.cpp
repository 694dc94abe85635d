#include "ir/specialize.h"

#include <array>
#include <bit>

namespace hone {

Expr Specializer::operator()(const Expr& expr, std::span<const Expr> values) {
  Hash key = expr.hash();
  bool changes = false;
  for (uint64_t left = expr.axis_mask(); left != 0; left &= left - 1) {
    const auto number = static_cast<size_t>(std::countr_zero(left));
    if (number >= values.size()) break;
    const Hash value = values[number].hash();
    key = hash_of(std::array{key.high, key.low, value.high, value.low});
    changes = true;
  }
  if (!changes) return simplify_(expr);
  if (const auto known = done_.find(key); known != done_.end()) return known->second;
  if (expr.op() == Op::Axis) return done_[key] = simplify_(values[expr.id()]);

  std::vector<Expr> args;
  for (const Expr& arg : expr.args()) {
    args.push_back((*this)(arg, values));
    const std::optional<int64_t> taken = expr.op() == Op::Select ? args[0].as_integer() : std::nullopt;
    if (taken) return done_[key] = (*this)(expr.arg(*taken != 0 ? 1 : 2), values);
  }
  return done_[key] = simplify_.simplify_node(expr.with_args(std::move(args)));
}

}  // namespace hone
