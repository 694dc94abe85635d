// What importers build a graph with. Constants fold as they go, so a shape that a model computes is known at
// once. Everything here throws InputError; the importer adds the file and the layer.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include <utility>
#include "ir/builder.h"
#include "ir/edition.h"
#include "ir/graph.h"
#include "support/error.h"

namespace hone {

class GraphBuilder;

// A handle to one tensor of the graph being built: an input, a constant or a stage. It is valid until its
// builder finishes. `position` is the tensor's index in Graph::nodes.
struct Value {
  GraphBuilder* graph = nullptr;
  int position = 0;
  DType dtype = DType::F32;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return element_count(shape); }

  // Reads one element, with an index for each dimension. A constant of rank 0 reads as a literal, and so
  // becomes part of a task's key. Other constants are weights, whose values stay out of the key.
  Expr operator[](Indices indices) const;

  // Checks an axis number, which counts from the end if negative, and gives it in [0, rank).
  int dim(int64_t number) const;

  bool is_constant() const;

  // The elements of a constant, in row-major order. These throw if it is no constant or is very large, and
  // `what` names it in that message, as in "its shape".
  Shape integers(std::string_view what) const;
  int64_t integer(std::string_view what) const;  // The only one.
  std::vector<float> reals(std::string_view what) const;
};

// Appends nodes in topological order and never removes one. The passes skip stages that no output needs, so a
// lowering may build values that it then does not use.
class GraphBuilder {
 public:
  // Gives a stage's element from its axes: one for each dimension, then one for each reduced extent.
  using Body = std::function<Expr(const Indices&)>;

  GraphBuilder(std::vector<Layer> layers, Edition edition)
      : graph_{.layers = std::move(layers), .edition = edition} {}

  Edition edition() const { return graph_.edition; }

  // Leaves a message for the user on something that the importer chose.
  void notice(std::string text) { graph_.notices.push_back(std::move(text)); }

  const std::vector<Layer>& layers() const { return graph_.layers; }

  // What is added from now on belongs to the layer of this number (-1 is none). Gives the number before.
  int enter_layer(int number) { return std::exchange(layer_, number); }

  // A value without elements is always a constant, also where it stands for an input.
  Value input(std::string name, DType dtype, Shape shape, std::string alias = {});

  // `bytes` holds exactly the elements, dense and row-major.
  Value constant(DType dtype, Shape shape, std::string bytes);
  Value reals(Shape shape, const std::vector<float>& values);
  Value integers(Shape shape, const Shape& values, DType dtype = DType::I64);

  // Adds the stage result[i...] = body(i...), or for reduce() the reduction over k... of body(i..., k...).
  // Its type is the body's. A stage that reads only constants is evaluated now and gives a constant, unless
  // that is too costly. A reduction of no elements gives its identity.
  Value compute(const Shape& shape, const Body& body) { return reduce(Reduce::None, shape, {}, body); }
  Value reduce(Reduce kind, const Shape& shape, const Shape& reduced, const Body& body);

  // `parts` have equal types, and equal shapes but for `dim`. Unless all are constant, each part is copied by
  // a stage of its own, which passes/placement.h can then put straight into the whole.
  Value concatenate(const std::vector<Value>& parts, int dim);

  // Gives a stage the name that the model has for it, unless it has one or the name is taken.
  void name(const Value& value, const std::string& name);

  // Records a scale and zero point for reports. The computation does not change.
  void annotate(const Value& value, Quantization quantization) {
    graph_.nodes[value.position].tensor.quantization = quantization;
  }

  // Makes a copy of `value` the model's next output.
  void output(std::string name, const Value& value, std::string alias = {});

  const Node& node(const Value& value) const { return graph_.nodes[value.position]; }
  Value value_at(int position) {
    return {this, position, graph_.tensor(position).dtype, graph_.tensor(position).shape};
  }

  // Moves the graph out. Throws if it has no output.
  Graph finish();

 private:
  Value add(Node node);
  Value add_copy(const Value& value);
  void reserve_constant(int64_t bytes);

  Graph graph_;
  int layer_ = -1;
  std::unordered_set<std::string> names_;
  int64_t constant_bytes_ = 0;
};

// Throws InputError unless `holds`. Messages say "it" or "its", since concerning() puts the subject before
// them. The arguments are evaluated even when the condition holds.
template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw InputError(format, std::forward<Args>(args)...);
}

}  // namespace hone
