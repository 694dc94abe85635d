// A recursive interpreter: a read of a stage evaluates that stage's body at the element asked for. Reductions
// and large bodies are memoized by offset, or a chain of stencils would redo its shared elements a number of
// times that is exponential in its length.
#include "ir/evaluation/evaluator.h"

#include <array>
#include <utility>

#include "ir/affine.h"
#include "ir/evaluation/exactness.h"
#include "ir/limits.h"
#include "support/error.h"

namespace hone {

Evaluator::Evaluator(const Task& task, InputSource inputs, Jitter jitter, Deadline cutoff)
    : task_(task), inputs_(std::move(inputs)), jitter_(jitter), cutoff_(cutoff) {
  // A few operations are cheaper to redo than to look up.
  constexpr int64_t kMostNodesRedone = 24;
  for (const Tensor& tensor : task.tensors) {
    Node body = node_for(tensor.body);
    const bool is_kept = tensor.reduce != Reduce::None || body.size > kMostNodesRedone;
    stages_.push_back({std::move(body), is_kept,
                       jitter != Jitter::None && is_float(tensor.dtype) && rounds_freely(tensor)});
    elements_.push_back(tensor.is_input() ? tensor.storage_elements() : element_count(tensor.shape));
  }
}

// A read's indices are flattened into one affine offset: a[y + 1, x] in rows of 8 becomes 8 * y + x + 8.
Evaluator::Node Evaluator::node_for(const Expr& expr) const {
  Node node{expr.op(), expr.dtype(), expr.id(), value_of(expr)};
  if (expr.op() == Op::Read) {
    const Tensor& source = task_.tensors[node.id];
    const Affine offset =
        to_affine(offset_of(expr.args(), source.is_input() ? source.layout() : dense_strides(source.shape)));
    node.value.integer = offset.constant;
    for (const auto& [term, factor] : offset.terms) {
      node.args.push_back(node_for(term));
      node.factors.push_back(factor);
    }
    if (!stages_[node.id].is_kept) node.size += stages_[node.id].body.size;
  } else {
    for (const Expr& operand : expr.args()) node.args.push_back(node_for(operand));
  }
  for (const Node& operand : node.args) node.size += operand.op == Op::Axis ? 0 : operand.size;
  return node;
}

Scalar Evaluator::at(int tensor, int64_t offset) {
  if (offset < 0 || offset >= elements_[tensor]) bug("validation let a bad index through");
  if (task_.tensors[tensor].is_input()) return inputs_(tensor, offset);
  Stage& stage = stages_[tensor];
  if (!stage.is_kept) return compute(tensor, offset);
  if (const auto kept = stage.kept.find(offset); kept != stage.kept.end()) return kept->second;
  return stage.kept.emplace(offset, compute(tensor, offset)).first->second;
}

Scalar Evaluator::step(const Node& body, std::span<const int64_t> point) {
  constexpr int64_t kStepsBetweenLooks = 1 << 16;
  if (++steps_ % kStepsBetweenLooks == 0 && std::chrono::steady_clock::now() > cutoff_) throw OutOfTime();
  return evaluate(body, point);
}

// Turns the offset into the values of the stage's own axes, then steps the reduced ones like an odometer.
Scalar Evaluator::compute(int tensor, int64_t offset) {
  const Tensor& stage = task_.tensors[tensor];
  const Stage& own = stages_[tensor];
  std::array<int64_t, size_t{2} * kMaxRank> point{};
  // Offsets fit 32 bits, in which dividing is quicker.
  auto rest = static_cast<uint32_t>(offset);
  for (int dim = stage.rank() - 1; rest > 0; --dim) {
    const auto extent = static_cast<uint32_t>(stage.shape[dim]);
    point[dim] = rest % extent;
    rest /= extent;
  }
  // A result's jitter is seeded by its offset, and a term's by the negated step count, so the two never share
  // a seed.
  const auto moved = [&](Scalar value, int64_t place) {
    return own.is_jittered ? Scalar{jittered(value.real, jitter_, tensor, place)} : value;
  };
  const auto next_point = [&] {
    for (auto k = std::ssize(stage.axes) - 1; k >= stage.rank(); --k) {
      if (++point[k] < stage.axes[k].extent) return true;
      point[k] = 0;
    }
    return false;
  };

  Scalar total =
      stage.reduce == Reduce::None ? step(own.body, point) : value_of(identity_of(stage.reduce, stage.dtype));
  for (bool more = stage.reduce != Reduce::None; more; more = next_point()) {
    const Scalar term = step(own.body, point);
    total = accumulate(stage.reduce, stage.dtype, total, moved(term, -steps_));
  }
  return {static_cast<float>(moved(total, offset).real), total.integer};
}

Scalar Evaluator::evaluate(const Node& node, std::span<const int64_t> point) {
  const std::vector<Node>& args = node.args;
  switch (node.op) {
    case Op::Literal: return node.value;
    case Op::Axis: return {.integer = point[node.id]};
    case Op::Cast: return convert(args[0].dtype, node.dtype, evaluate(args[0], point));
    case Op::Select: return evaluate(args[evaluate(args[0], point).integer != 0 ? 1 : 2], point);
    case Op::Read: {
      int64_t offset = node.value.integer;
      for (size_t k = 0; k < args.size(); ++k)
        offset +=
            node.factors[k] * (args[k].op == Op::Axis ? point[args[k].id] : evaluate(args[k], point).integer);
      return at(node.id, static_cast<int32_t>(offset));  // The form is exact modulo 2^32.
    }
    default: {
      const Scalar first = evaluate(args[0], point);
      return operate(node.op, args[0].dtype, first, args.size() > 1 ? evaluate(args[1], point) : Scalar{});
    }
  }
}

}  // namespace hone
