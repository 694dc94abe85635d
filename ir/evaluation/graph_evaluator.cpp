#include "ir/evaluation/graph_evaluator.h"

#include <algorithm>
#include <map>

#include "ir/evaluation/array_evaluator.h"
#include "ir/evaluation/exactness.h"
#include "ir/evaluation/scalar.h"

namespace hone {
namespace {

std::string with_jitter(std::string floats, Jitter jitter, int seed) {
  for (int64_t place = 0; place < std::ssize(floats); place += bytes_of(DType::F32)) {
    const double value = load_scalar(DType::F32, &floats[place]).real;
    store_scalar(DType::F32, {jittered(value, jitter, seed, place)}, &floats[place]);
  }
  return floats;
}

}  // namespace

GraphEvaluator::GraphEvaluator(const Graph& graph, const std::vector<Bytes>& inputs, Jitter jitter)
    : graph_(graph), jitter_(jitter), readers_(readers_in(graph)), values_(graph.nodes.size()) {
  std::ranges::transform(graph.nodes, values_.begin(), &Node::data);
  for (size_t k = 0; k < inputs.size(); ++k) values_[graph.inputs[k]] = inputs[k];
}

std::vector<int> GraphEvaluator::stages() const {
  std::vector<int> needed;
  for (int position = 0; position < graph_.size(); ++position) {
    const Tensor& stage = graph_.tensor(position);
    if (!stage.is_input() && (!readers_[position].empty() || stage.role == Role::Output))
      needed.push_back(position);
  }
  return needed;
}

Bytes GraphEvaluator::evaluate(int position) {
  const Tensor& stage = graph_.tensor(position);
  const bool is_jittered = jitter_ != Jitter::None && is_float(stage.dtype) && rounds_freely(stage);
  // The terms of a sum move with its operands, which costs far less than moving each.
  std::map<int, std::string> moved;
  for (const int operand : operands_of(stage)) {
    if (is_jittered && stage.reduce != Reduce::None && is_float(graph_.tensor(operand).dtype))
      moved[operand] = with_jitter(*values_[operand], jitter_, -1 - operand);
  }
  std::string result = evaluate_stage(stage, [&](int operand) {
    const Tensor& tensor = graph_.tensor(operand);
    return Operand{moved.contains(operand) ? moved[operand] : *values_[operand],
                   tensor.is_input() ? tensor.layout() : dense_strides(tensor.shape)};
  });
  for (const int operand : operands_of(stage)) {
    if (readers_[operand].back() == position) values_[operand].reset();
  }
  if (is_jittered) result = with_jitter(std::move(result), jitter_, position);
  return values_[position] = std::make_shared<const std::string>(std::move(result));
}

}  // namespace hone
