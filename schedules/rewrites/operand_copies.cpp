#include "schedules/rewrites/operand_copies.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/limits.h"
#include "ir/work.h"

namespace hone {
namespace {

constexpr int64_t kLeastUses = 8;

struct CopiedOperand {
  size_t side;
  std::vector<int> axes;  // Of the stage, in the copy's order.
};

std::optional<CopiedOperand> operand_to_copy(const Task& task, const Tensor& stage) {
  const std::vector<bool> is_constant = constant_tensors(task);
  const auto is_activation = [&](const Expr& factor) {
    return factor.op() == Op::Read && !is_constant[factor.id()] &&
           std::ranges::none_of(factor.args(), &Expr::reads_data);
  };
  if (stage.reduce != Reduce::Sum || !is_float(stage.dtype) || stage.body.op() != Op::Mul ||
      !std::ranges::all_of(stage.body.args(), is_activation))
    return std::nullopt;

  // Vectors are best stored along the last axis that only one side has.
  int along = stage.rank() - 1;
  while (along >= 0 && (stage.shape[along] == 1 ||
                        stage.body.arg(0).uses_axis(along) == stage.body.arg(1).uses_axis(along)))
    --along;
  if (along < 0) return std::nullopt;
  CopiedOperand copied{stage.body.arg(0).uses_axis(along) ? 0U : 1U};
  const Expr& operand = stage.body.arg(copied.side);
  int64_t elements = stage.shape[along];
  for (int k = 0; k < std::ssize(stage.axes); ++k) {
    if (k == along || !operand.uses_axis(k)) continue;
    copied.axes.push_back(k);
    elements *= stage.axes[k].extent;
  }
  copied.axes.push_back(along);
  // A window would be copied many times over, and a short row padded so.
  const bool is_worth_it =
      copied.axes.size() > 1 && stage.shape[along] >= kLeastUses &&
      stage.iterations() >= kLeastUses * elements &&
      elements <= std::min(element_count(task.tensors[operand.id()].shape), kMaxElements / 8);
  return is_worth_it ? std::optional(copied) : std::nullopt;
}

}  // namespace

bool could_copy_operand(const Task& task, const Tensor& stage) {
  return operand_to_copy(task, stage).has_value();
}

std::optional<Tensor> with_copied_operand(const Tensor& stage, const std::string& key, RewrittenTask& into) {
  const std::optional<CopiedOperand> copied = operand_to_copy(into.task, stage);
  if (!copied) return std::nullopt;
  Indices renumbered(stage.axes.size());
  Indices indices;
  std::vector<Axis> axes;
  for (const int k : copied->axes) {
    renumbered[k] = axis(static_cast<int>(axes.size()));
    axes.push_back(stage.axes[k]);
    indices.push_back(axis(k));
  }
  std::vector<Expr> factors = stage.body.args();
  Tensor copy = make_stage(stage.name, axes, substitute(factors[copied->side], renumbered));
  copy.strides = padded_strides(copy.shape, axes.size() - 2);
  factors[copied->side] = read(into.add(std::move(copy), key, "operand"), DType::F32, indices);
  Tensor result = stage;
  result.body = stage.body.with_args(std::move(factors));
  return result;
}

}  // namespace hone
