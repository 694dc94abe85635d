#include "ir/graph.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/evaluation/array_evaluator.h"

namespace hone {

std::vector<int> operands_of(const Tensor& stage) {
  std::vector<int> operands;
  for (const Expr& access : find_all(stage.body, Op::Read)) {
    if (std::ranges::find(operands, access.id()) == operands.end()) operands.push_back(access.id());
  }
  return operands;
}

std::vector<int> operands_of(const Node& node) {
  return node.call ? node.call->operands : operands_of(node.tensor);
}

bool is_root(const Node& node) {
  return node.tensor.role == Role::Output || node.port == Port::Count ||
         (node.call &&
          (node.call->kind == GraphCall::Kind::Keep || node.call->routine.routine == Routine::Require));
}

// A later result of a call counts as a reader of the first, which does the work.
std::vector<std::vector<int>> readers_in(const Graph& graph) {
  std::vector<std::vector<int>> readers(graph.nodes.size());
  for (int position = graph.size() - 1; position >= 0; --position) {
    const Node& node = graph.nodes[position];
    if (readers[position].empty() && !is_root(node)) continue;
    const bool is_later_result = node.call && node.call->first_result != position;
    for (const int operand : is_later_result ? std::vector{node.call->first_result} : operands_of(node))
      readers[operand].push_back(position);
  }
  for (std::vector<int>& each : readers) std::ranges::reverse(each);
  return readers;
}

void release_unread_constants(Graph& graph) {
  const std::vector<std::vector<int>> readers = readers_in(graph);
  const Bytes nothing = std::make_shared<const std::string>();
  for (size_t position = 0; position < readers.size(); ++position) {
    if (graph.nodes[position].data && readers[position].empty()) graph.nodes[position].data = nothing;
  }
}

Bytes evaluate_constant(const Graph& graph, const Tensor& stage) {
  return std::make_shared<const std::string>(evaluate_stage(stage, [&](int operand) {
    return Operand{*graph.nodes[operand].data, graph.tensor(operand).layout()};
  }));
}

int add_folded(Graph& graph, const Shape& shape, const Expr& value) {
  Bytes data = evaluate_constant(graph, make_stage("", unnamed_axes(shape), value));
  Node& added = graph.nodes.emplace_back(
      Node{{.role = Role::Constant, .dtype = value.dtype(), .shape = shape}, std::move(data)});
  for (int dim = 0; dim < added.tensor.rank(); ++dim) added.order.push_back(dim);
  return graph.size() - 1;
}

Graph graph_of(const Task& task) {
  Graph graph{.inputs = task.inputs(), .outputs = task.outputs()};
  for (const Tensor& tensor : task.tensors) graph.nodes.push_back({tensor});
  return graph;
}

}  // namespace hone
