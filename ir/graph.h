// A whole model as tensor expressions, before it is cut into tasks. Importers build a graph, and the
// frontend's passes rewrite it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/edition.h"
#include "ir/routine.h"
#include "ir/task.h"

namespace hone {

struct GraphCall;

// Why a stage must reach memory, in the model's order: it copies an operand of a call, which takes it dense
// or with any strides; or it is a count that ends a loop.
enum class Port : uint8_t { None, Dense, Strided, Count };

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

  // Empty, or for each of the model's dimensions the i32[] that says how much of it is in use, or else -1.
  // The shape is then a capacity, and the elements past a count may hold anything.
  std::vector<int> counts;

  Port port = Port::None;
  // To the passes, a result of a call and a state are inputs.
  std::shared_ptr<const GraphCall> call;
  std::optional<State> state;
};

struct Graph {
  std::vector<Node> nodes;    // A stage reads inputs, constants and earlier stages, by their position here.
  std::vector<Layer> layers;  // All of the file's, in its order.

  // In the model's order. Each output is a stage of its own that nothing reads.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::map<int, int> output_shapes;  // By the number of an output with open dimensions: its i32[rank].
  Edition edition = Edition::Latest;
  std::vector<std::string> notices;  // For the user: what the importer chose or left out.

  const Tensor& tensor(int position) const { return nodes[position].tensor; }
  int size() const { return static_cast<int>(nodes.size()); }
};

// Work other than a stage's. Its results are nodes in a row, and its operands are ports or constants.
struct GraphCall {
  enum class Kind : uint8_t {
    Routine,
    // Takes a bool[], the inputs of the body for true, and those of the body for false. Gives that body's
    // outputs.
    Branch,
    // Takes the most turns as an i32[], the carried tensors, the scanned ones, and the rest of the body's
    // inputs. The first that is carried is a bool[], without which there is no further turn. The body takes
    // the turn in place of the first, and of a scanned tensor the slice of that number. It gives the carried
    // tensors and then slices to stack. The results are the turns taken, the carried tensors and the stacks.
    Loop,
    // Takes the values that `states` have after the run. It is the last of its graph.
    Keep,
  };
  Kind kind = Kind::Routine;
  RoutineCall routine;
  std::vector<Graph> bodies;  // They have no layers of their own, nor states.
  size_t carried = 0;
  size_t scanned = 0;
  std::vector<int> states;

  std::vector<int> operands;
  int first_result = 0;
  int result_count = 0;
};

// The distinct tensors that a stage reads, in the order in which it first does; or a call's operands.
std::vector<int> operands_of(const Tensor& stage);
std::vector<int> operands_of(const Node& node);

// Whether a run computes it though nothing reads it: an output, a check, such a count, or what updates the
// states.
bool is_root(const Node& node);

// For each node, the stages that read it, rising; for a call, its first result. Stages that no output needs
// are left out.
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
