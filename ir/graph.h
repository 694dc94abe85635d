// A whole model as tensor expressions, before it is cut into tasks. Importers build a graph, and the
// frontend's passes rewrite it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/edition.h"
#include "ir/task.h"

namespace hone {

// An input, a constant or a stage, with what ties it to the model's file.
struct Node {
  // Its name is the model's own, which may be any text, or empty for a tensor that the model does not have.
  Tensor tensor;
  Bytes data;      // Of a constant.
  int layer = -1;  // The one of `Graph::layers` that it was made for.

  // Dimension k here is the model's dimension order[k]; empty until a layout is chosen.
  std::vector<int> order;

  // It only picks among stages that nothing else reads, and which together tile it.
  bool is_concatenation = false;
};

struct Graph {
  std::vector<Node> nodes;    // A stage reads inputs, constants and earlier stages, by their position here.
  std::vector<Layer> layers;  // All of the file's, in its order.

  // In the model's order. Each output is a stage of its own that nothing reads.
  std::vector<int> inputs;
  std::vector<int> outputs;
  Edition edition = Edition::Latest;
  std::vector<std::string> notices;  // For the user: what the importer chose or left out.

  const Tensor& tensor(int position) const { return nodes[position].tensor; }
  int size() const { return static_cast<int>(nodes.size()); }
};

// The distinct tensors that a stage reads, in the order in which it first does.
std::vector<int> operands_of(const Tensor& stage);

// For each node, the stages that read it, rising. Stages that no output needs are left out.
std::vector<std::vector<int>> readers_in(const Graph& graph);

// Lets go of the data of constants that nothing needs any more, as after folding. They must stay unread.
void release_unread_constants(Graph& graph);

// Evaluates a stage whose operands are all constants.
Bytes evaluate_constant(const Graph& graph, const Tensor& stage);

// Appends the constant whose elements are `value`, which reads only constants, and gives its position.
int add_folded(Graph& graph, const Shape& shape, const Expr& value);

// A task as a model whose inputs are all the task's, constants too.
Graph graph_of(const Task& task);

}  // namespace hone
