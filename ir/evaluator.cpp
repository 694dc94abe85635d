#include "ir/evaluator.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/error.h"
#include "ir/limits.h"
#include "ir/work.h"

namespace hone {

Evaluator::Evaluator(const Task& task, InputSource inputs)
    : task_(task), inputs_(std::move(inputs)), kept_(task.tensors.size()) {
  for (const Tensor& tensor : task.tensors) {
    strides_.push_back(tensor.is_input() ? tensor.layout() : dense_strides(tensor.shape));
    // Copies and padding are cheaper to redo than to look up.
    const bool only_moves = tensor.reduce == Reduce::None && flops_of(tensor.body) == 0 &&
                            find_all(tensor.body, Op::Read).size() <= 1 && tensor.body.dtype() != DType::I32;
    worth_keeping_.push_back(!only_moves);
  }
}

Scalar Evaluator::at(int tensor, int64_t offset) {
  const Tensor& source = task_.tensors[tensor];
  if (source.is_input()) return inputs_(tensor, offset);
  if (!worth_keeping_[tensor]) return compute(source, offset);
  if (const auto kept = kept_[tensor].find(offset); kept != kept_[tensor].end()) return kept->second;
  return kept_[tensor].emplace(offset, compute(source, offset)).first->second;
}

Scalar Evaluator::compute(const Tensor& stage, int64_t offset) {
  std::array<int64_t, size_t{2} * kMaxRank> point{};
  for (int dim = stage.rank() - 1; dim >= 0; --dim) {
    point[dim] = offset % stage.shape[dim];
    offset /= stage.shape[dim];
  }
  ++steps_;
  if (stage.reduce == Reduce::None) return evaluate(stage.body, point);

  const auto next_point = [&] {
    for (auto k = std::ssize(stage.axes) - 1; k >= stage.rank(); --k) {
      if (++point[k] < stage.axes[k].extent) return true;
      point[k] = 0;
    }
    return false;
  };
  Scalar total = value_of(identity_of(stage.reduce, stage.dtype));
  for (bool more = true; more; more = next_point(), ++steps_) {
    total = accumulate(stage.reduce, stage.dtype, total, evaluate(stage.body, point));
  }
  return {static_cast<float>(total.real), total.integer};
}

Scalar Evaluator::evaluate(const Expr& expr, std::span<const int64_t> point) {
  const std::vector<Expr>& args = expr.args();
  switch (expr.op()) {
    case Op::Literal: return value_of(expr);
    case Op::Axis: return {.integer = point[expr.id()]};
    case Op::Cast: return convert(args[0].dtype(), expr.dtype(), evaluate(args[0], point));
    case Op::Select: return evaluate(args[evaluate(args[0], point).integer != 0 ? 1 : 2], point);
    case Op::Read: {
      int64_t offset = 0;
      for (size_t dim = 0; dim < args.size(); ++dim) {
        const int64_t index = evaluate(args[dim], point).integer;
        ensure(index >= 0 && index < task_.tensors[expr.id()].shape[dim],
               "validation let a bad index through");
        offset += index * strides_[expr.id()][dim];
      }
      return at(expr.id(), offset);
    }
    default: {
      const Scalar first = evaluate(args[0], point);
      return operate(expr.op(), args[0].dtype(), first,
                     args.size() > 1 ? evaluate(args[1], point) : Scalar{});
    }
  }
}

}  // namespace hone
