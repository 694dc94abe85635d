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

// What importers build a graph with. Constants fold as they go, so a shape that a model computes is known at
// once. Everything here throws InputError; the importer adds the file and the layer.
namespace hone {

class GraphBuilder;

struct Value {
  GraphBuilder* graph = nullptr;
  int position = 0;
  DType dtype = DType::F32;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return element_count(shape); }

  // A constant of rank 0 reads as a literal. Others are weights, whose values stay out of a task's key.
  Expr operator[](Indices indices) const;

  // Counts from the end if negative.
  int dim(int64_t number) const;

  bool is_constant() const;

  // The elements of a constant. `what` names it if it is none: "its shape".
  Shape integers(std::string_view what) const;
  int64_t integer(std::string_view what) const;  // The only one.
  std::vector<float> reals(std::string_view what) const;
};

class GraphBuilder {
 public:
  using Body = std::function<Expr(const Indices&)>;

  GraphBuilder(std::vector<Layer> layers, Edition edition)
      : graph_{.layers = std::move(layers), .edition = edition} {}

  Edition edition() const { return graph_.edition; }
  void notice(std::string text) { graph_.notices.push_back(std::move(text)); }

  const std::vector<Layer>& layers() const { return graph_.layers; }

  // What is added from now on belongs to the layer of this number. Gives the number before.
  int enter_layer(int number) { return std::exchange(layer_, number); }

  // A value without elements is always a constant, also where it stands for an input.
  Value input(std::string name, DType dtype, Shape shape, std::string alias = {});
  Value constant(DType dtype, Shape shape, std::string bytes);
  Value reals(Shape shape, const std::vector<float>& values);
  Value integers(Shape shape, const Shape& values, DType dtype = DType::I64);

  Value compute(const Shape& shape, const Body& body) { return reduce(Reduce::None, shape, {}, body); }
  Value reduce(Reduce kind, const Shape& shape, const Shape& reduced, const Body& body);

  // `parts` have equal types, and equal shapes but for `dim`.
  Value concatenate(const std::vector<Value>& parts, int dim);

  // Gives a stage the name that the model has for it, unless it has one or the name is taken.
  void name(const Value& value, const std::string& name);
  void annotate(const Value& value, Quantization quantization) {
    graph_.nodes[value.position].tensor.quantization = quantization;
  }
  void output(std::string name, const Value& value, std::string alias = {});

  const Node& node(const Value& value) const { return graph_.nodes[value.position]; }
  Value value_at(int position) {
    return {this, position, graph_.tensor(position).dtype, graph_.tensor(position).shape};
  }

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

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw InputError(format, std::forward<Args>(args)...);
}

}  // namespace hone
