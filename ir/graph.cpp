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

std::vector<std::vector<int>> readers_in(const Graph& graph) {
  std::vector<std::vector<int>> readers(graph.nodes.size());
  for (int position = graph.size() - 1; position >= 0; --position) {
    if (readers[position].empty() && graph.tensor(position).role != Role::Output) continue;
    for (const int operand : operands_of(graph.tensor(position))) readers[operand].push_back(position);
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
