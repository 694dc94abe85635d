#include "schedules/rewrites/tables.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/work.h"

namespace hone {
namespace {

constexpr int kLeastNodesSaved = 12;

bool is_byte(DType dtype) {
  return dtype == DType::U8 || dtype == DType::I8;
}

// Writes a stage as a function of one tensor's element at the same place. Axis 0 counts that byte's values.
class Expansion {
 public:
  Expansion(const Task& task, const std::vector<bool>& is_constant, const Shape& shape, int source)
      : task_(task), is_constant_(is_constant), shape_(shape), source_(source) {}

  // Nothing if it depends on anything else but constants.
  std::optional<Expr> of(const Expr& expr) {
    if (const auto known = done_.find(expr); known != done_.end()) return known->second;
    return done_[expr] = expanded(expr);
  }

 private:
  bool is_in_place(const Expr& access) const {
    if (task_.tensors[access.id()].shape != shape_) return false;
    for (int dim = 0; dim < std::ssize(shape_); ++dim) {
      if (shape_[dim] > 1 && access.arg(dim) != axis(dim)) return false;
    }
    return true;
  }

  std::optional<Expr> expanded(const Expr& expr) {
    if (expr.op() == Op::Axis) return std::nullopt;
    if (expr.op() == Op::Read && !is_constant_[expr.id()]) {
      const Tensor& read = task_.tensors[expr.id()];
      if (!is_in_place(expr)) return std::nullopt;
      if (expr.id() == source_) return cast(read.dtype, axis(0) + limits_of(read.dtype).lo);
      return read.is_input() || read.reduce != Reduce::None ? std::nullopt : of(read.body);
    }
    std::vector<Expr> args;
    for (const Expr& arg : expr.args()) {
      const std::optional<Expr> each = of(arg);
      if (!each) return std::nullopt;
      args.push_back(*each);
    }
    return expr.with_args(std::move(args));
  }

  const Task& task_;
  const std::vector<bool>& is_constant_;
  const Shape& shape_;
  int source_;
  ExprMap<std::optional<Expr>> done_;
};

struct Chain {
  int source;
  Expr function;
};

std::optional<Chain> longest_chain(const Task& task, const Tensor& stage) {
  if (stage.reduce != Reduce::None || !is_byte(stage.dtype) || element_count(stage.shape) < kByteValues)
    return std::nullopt;
  const std::vector<bool> is_constant = constant_tensors(task);
  for (int source = 0; source < std::ssize(task.tensors); ++source) {
    if (is_constant[source] || !is_byte(task.tensors[source].dtype)) continue;
    const std::optional<Expr> function = Expansion(task, is_constant, stage.shape, source).of(stage.body);
    if (function && function->uses_axis(0))
      return function->size() >= kLeastNodesSaved ? std::optional(Chain{source, *function}) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

bool could_tabulate(const Task& task, const Tensor& stage) {
  return longest_chain(task, stage).has_value();
}

std::optional<Tensor> with_table(const Tensor& stage, const std::string& key, RewrittenTask& into) {
  const std::optional<Chain> chain = longest_chain(into.task, stage);
  if (!chain) return std::nullopt;
  const DType dtype = into.task.tensors[chain->source].dtype;
  const int table = into.add(make_stage(stage.name, {{"byte", kByteValues}}, chain->function), key, "table");
  const Expr byte = read(chain->source, dtype, first_axes(stage.shape.size()));
  Tensor result = stage;
  result.body = read(table, stage.dtype, {cast(DType::I32, byte) - limits_of(dtype).lo});
  return result;
}

}  // namespace hone
