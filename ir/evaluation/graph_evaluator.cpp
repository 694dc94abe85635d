#include "ir/evaluation/graph_evaluator.h"

#include <algorithm>
#include <map>

#include "ir/evaluation/array_evaluator.h"
#include "ir/evaluation/exactness.h"
#include "ir/evaluation/routines.h"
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

Bytes as_bytes(DType dtype, int64_t number) {
  std::string bytes(bytes_of(dtype), '\0');
  store_scalar(dtype, {.integer = number}, bytes.data());
  return std::make_shared<const std::string>(std::move(bytes));
}

int64_t bytes_in(const Tensor& tensor) {
  return element_count(tensor.shape) * bytes_of(tensor.dtype);
}

std::vector<Bytes> outputs_of(const Graph& body, const std::vector<Bytes>& inputs, Jitter jitter) {
  GraphEvaluator evaluator(body, inputs, jitter);
  std::vector<Bytes> outputs;
  for (const int position : evaluator.stages()) {
    Bytes values = evaluator.evaluate(position);
    if (body.tensor(position).role == Role::Output) outputs.push_back(std::move(values));
  }
  return outputs;
}

std::vector<Bytes> take_branch(const GraphCall& call, const std::vector<Bytes>& operands, Jitter jitter) {
  const bool holds = operands[0]->at(0) != 0;
  const auto middle = operands.begin() + 1 + std::ssize(call.bodies[0].inputs);
  return holds ? outputs_of(call.bodies[0], {operands.begin() + 1, middle}, jitter)
               : outputs_of(call.bodies[1], {middle, operands.end()}, jitter);
}

std::vector<Bytes> run_loop(const Graph& graph, const GraphCall& call, const std::vector<Bytes>& operands,
                            Jitter jitter) {
  const Graph& body = call.bodies[0];
  const int64_t most_turns = load_scalar(DType::I32, operands[0]->data()).integer;
  std::vector<Bytes> inputs = operands;
  std::vector<std::string> stacks(body.outputs.size() - call.carried);
  int64_t turn = 0;
  for (; turn < most_turns && inputs[1]->at(0) != 0; ++turn) {
    inputs[0] = as_bytes(DType::I32, turn);
    for (size_t k = 1 + call.carried; k <= call.carried + call.scanned; ++k) {
      const int64_t bytes = bytes_in(body.tensor(body.inputs[k]));
      inputs[k] = std::make_shared<const std::string>(*operands[k], turn * bytes, bytes);
    }
    const std::vector<Bytes> outputs = outputs_of(body, inputs, jitter);
    std::copy_n(outputs.begin(), call.carried, inputs.begin() + 1);
    for (size_t k = 0; k < stacks.size(); ++k) stacks[k] += *outputs[call.carried + k];
  }
  std::vector<Bytes> results = std::move(inputs);
  results.resize(1 + call.carried);
  results[0] = as_bytes(DType::I32, turn);
  for (std::string& stack : stacks) {
    stack.resize(bytes_in(graph.tensor(call.first_result + static_cast<int>(results.size()))));
    results.push_back(std::make_shared<const std::string>(std::move(stack)));
  }
  return results;
}

}  // namespace

GraphEvaluator::GraphEvaluator(const Graph& graph, const std::vector<Bytes>& inputs, Jitter jitter,
                               const NamedSizes& sizes)
    : graph_(graph), jitter_(jitter), readers_(readers_in(graph)), values_(graph.nodes.size()) {
  std::ranges::transform(graph.nodes, values_.begin(), &Node::data);
  for (size_t k = 0; k < inputs.size(); ++k) values_[graph.inputs[k]] = inputs[k];
  for (int position = 0; position < graph.size(); ++position) {
    const std::optional<State>& state = graph.nodes[position].state;
    if (!state) continue;
    if (const auto size = sizes.find(state->name); size != sizes.end()) {
      values_[position] = as_bytes(DType::I32, size->second);
    } else {
      values_[position] = state->initial
                              ? state->initial
                              : std::make_shared<const std::string>(bytes_in(graph.tensor(position)), '\0');
    }
  }
}

std::vector<int> GraphEvaluator::stages() const {
  std::vector<int> needed;
  for (int position = 0; position < graph_.size(); ++position) {
    const Node& node = graph_.nodes[position];
    if ((node.call || !node.tensor.is_input()) && (!readers_[position].empty() || is_root(node)))
      needed.push_back(position);
  }
  return needed;
}

void GraphEvaluator::make_call(const GraphCall& call) {
  std::vector<Bytes> operands;
  for (const int operand : call.operands) operands.push_back(values_[operand]);
  std::vector<Bytes> results;
  switch (call.kind) {
    case GraphCall::Kind::Routine: results = evaluate_routine(graph_, call, operands); break;
    case GraphCall::Kind::Branch: results = take_branch(call, operands, jitter_); break;
    case GraphCall::Kind::Loop: results = run_loop(graph_, call, operands, jitter_); break;
    case GraphCall::Kind::Keep: results = {as_bytes(DType::Bool, 0)}; break;
  }
  std::ranges::move(results, values_.begin() + call.first_result);
  for (const int operand : call.operands) {
    if (readers_[operand].back() == call.first_result) values_[operand].reset();
  }
}

Bytes GraphEvaluator::evaluate(int position) {
  if (const std::shared_ptr<const GraphCall>& call = graph_.nodes[position].call) {
    if (position == call->first_result) make_call(*call);
    return values_[position];
  }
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
