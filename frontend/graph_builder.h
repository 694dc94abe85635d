// What importers build a graph with. Constants fold as they go, so a shape that a model computes is known at
// once. Everything here throws InputError; the importer adds the file and the layer.
#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "frontend/size_tracer.h"
#include "ir/builder.h"
#include "ir/edition.h"
#include "ir/graph.h"
#include "support/error.h"

namespace hone {

class GraphBuilder;
struct Extent;

// A handle to one tensor of the graph being built: an input, a constant or a stage. It is valid until its
// builder finishes. `position` is the tensor's index in Graph::nodes.
struct Value {
  GraphBuilder* graph = nullptr;
  int position = 0;
  DType dtype = DType::F32;
  Shape shape;  // For a dimension that has a count, its capacity.

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return element_count(shape); }

  // Reads one element, with an index for each dimension. A constant of rank 0 reads as a literal, and so
  // becomes part of a task's key. Other constants are weights, whose values stay out of the key.
  Expr operator[](Indices indices) const;

  // Checks an axis number, which counts from the end if negative, and gives it in [0, rank).
  int dim(int64_t number) const;

  bool is_constant() const;

  // Whether some extent is known only in a run.
  bool is_counted() const;
  Extent extent(int dim) const;
  std::vector<Extent> extents() const;

  // The elements of a short list of integers that need not be constant, as GraphBuilder::traced() gives them.
  std::vector<Expr> sizes() const;

  // The elements of a constant, in row-major order. These throw if it is no constant or is very large, and
  // `what` names it in that message, as in "its shape".
  Shape integers(std::string_view what) const;
  int64_t integer(std::string_view what) const;  // The only one.
  std::vector<float> reals(std::string_view what) const;
};

// The size of one dimension: its capacity, unless it has a count. That is an i32[] from 0 to the capacity.
struct Extent {
  int64_t capacity = 1;
  std::optional<Value> count;

  Expr size() const { return count ? (*count)[{}] : Expr(capacity); }
  bool operator==(const Extent& other) const { return capacity == other.capacity && size() == other.size(); }
};
using Extents = std::vector<Extent>;

Shape capacities_of(const Extents& extents);

// Appends nodes in topological order and never removes one. The passes skip stages that no output needs, so a
// lowering may build values that it then does not use.
//
// Counts pass from operands to results by themselves, wherever an axis indexes a counted dimension as it is;
// and a reduction leaves out what lies past them. Any other index there is refused, so a lowering must then
// take the counts off and state the result's. ops/extents.h has the means.
class GraphBuilder {
 public:
  // Gives a stage's element from its axes: one for each dimension, then one for each reduced extent.
  using Body = std::function<Expr(const Indices&)>;

  // `capacities` are the user's, by the names of layers.
  GraphBuilder(std::vector<Layer> layers, Edition edition, std::map<std::string, int64_t> capacities = {})
      : graph_{.layers = std::move(layers), .edition = edition},
        root_(*this),
        capacities_(std::move(capacities)) {}

  // For the body of a loop or a branch of `outer`, which must outlive it.
  explicit GraphBuilder(GraphBuilder* outer);

  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  Edition edition() const { return graph_.edition; }

  // Leaves a message for the user on something that the importer chose.
  void notice(std::string text);

  const std::vector<Layer>& layers() const { return root_.graph_.layers; }
  int add_layer(Layer layer);  // For an operator within another. Gives its number.

  // What is added from now on belongs to the layer of this number (-1 is none). Gives the number before.
  int enter_layer(int number) { return std::exchange(layer_, number); }

  // A value without elements is always a constant, also where it stands for an input.
  Value input(std::string name, DType dtype, Shape shape, std::string alias = {},
              std::vector<std::string> open_dims = {});

  // `bytes` holds exactly the elements, dense and row-major.
  Value constant(DType dtype, Shape shape, std::string bytes);
  // The same bytes as another constant, which they are shared with.
  Value reinterpreted(const Value& constant, DType dtype, Shape shape);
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

  // A copy of `x` with these counts in place of its own. The capacities must be its shape.
  Value with_extents(const Value& x, const Extents& extents);

  // An integer or a condition, with all that is known of it worked out; see size_tracer.h.
  Expr traced(const Expr& expr) { return tracer_(expr); }
  SizeTracer& tracer() { return tracer_; }

  // The extent of this size, or of 0 if that is negative. The capacity is the most that the size can be, or
  // what
  // --capacity says for the current layer, or `room`; a run checks those two. Throws if there is none.
  Extent extent_of(const Expr& size, std::optional<int64_t> room = {});

  // That capacity, for a size with this bound.
  int64_t capacity_for(int64_t bound);

  // Declares that an i32[] lies in the range, whose top is the capacity.
  Extent count(const Value& number, Interval range);

  // An i64 list of these sizes. What is computed from it folds wherever it does not depend on a count.
  Value list_of(const std::vector<Expr>& sizes);

  // Has each run end with a fault unless this holds. Throws the message if it never does.
  void check(const Expr& holds, Fault fault, const std::string& message);
  void fail(Fault fault, const std::string& message);  // For a body that cannot run.

  // Adds a call, and gives its results, of which `results` has the types and shapes. The operands' counts are
  // ignored. A routine on constants is done now.
  std::vector<Value> call(GraphCall call, const std::vector<Value>& operands,
                          const std::vector<Value>& results);

  // A tensor that lasts from run to run, and the value that it has after this one. Not for a body.
  Value state(DType dtype, Shape shape, State state);
  void keep(const Value& state, const Value& next) { kept_[state.position] = next; }
  // Whether `x` is a state, or one that was scattered into. Past its counts it then has zeros.
  bool is_history(const Value& x) const;

  // An i32 that differs from run to run since the last reset, and from turn to turn.
  Expr draw();
  void set_turn(const Value& turn) { turn_ = turn; }

  // A value of this graph or of one around it, as one of this graph. Further inputs come of that, for which
  // captured() has the values in the next graph out.
  Value capture(const Value& outer);
  Extent capture(const Extent& outer);
  const std::vector<Value>& captured() const { return captured_; }
  // The extent in the next graph out that this one is. Throws if it has a count that was not captured.
  Extent outside(const Extent& inner) const;

  // Gives a stage the name that the model has for it, unless it has one or the name is taken.
  void name(const Value& value, const std::string& name);

  // Records a scale and zero point for reports. The computation does not change.
  void annotate(const Value& value, Quantization quantization) {
    graph_.nodes[value.position].tensor.quantization = quantization;
  }

  // Makes a copy of `value` the next output. If it is a model's and has counts, the copy is dense in those.
  void output(std::string name, const Value& value, std::string alias = {});

  const Node& node(const Value& value) const { return graph_.nodes[value.position]; }
  Value value_at(int position) {
    return {this, position, graph_.tensor(position).dtype, graph_.tensor(position).shape};
  }

  // Moves the graph out. Throws if it is a model's and has no output, or a capacity was for no layer.
  Graph finish();

 private:
  Value add(Node node);
  Value add_copy(const Value& value);
  Value add_stage(Tensor stage, std::vector<int> counts);
  std::vector<int> follow_counts(Reduce kind, const Shape& shape, const Shape& reduced, Expr& body);
  std::optional<Value> folded_sizes(const Tensor& stage);
  Expr captured_sizes(const Expr& traced);
  Value packed_output(const Value& value);
  std::string subject() const;
  void reserve_constant(int64_t bytes);

  Graph graph_;
  GraphBuilder& root_;
  GraphBuilder* outer_ = nullptr;
  int nesting_ = 0;
  int layer_ = -1;
  std::unordered_set<std::string> names_;
  int64_t constant_bytes_ = 0;
  int nodes_ = 0;  // With those of all bodies, as the bytes above.

  SizeTracer tracer_{graph_};
  std::map<Hash, Extent> extents_;  // By the identity of their size.
  std::set<Hash> checked_;
  std::set<int> size_lists_;  // Those from list_of(), and the stages made of them.
  std::map<std::string, int64_t> capacities_;
  std::set<std::string> capacities_used_;

  std::map<int, Value> kept_;
  std::optional<Value> draws_;
  std::optional<Value> turn_;
  std::vector<Value> captured_;
  std::map<int, Value> captures_;        // By the position outside.
  std::map<int, Extent> outer_extents_;  // By the position of the count here.
};

// Throws InputError unless `holds`. Messages say "it" or "its", since concerning() puts the subject before
// them. The arguments are evaluated even when the condition holds.
template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw InputError(format, std::forward<Args>(args)...);
}

}  // namespace hone
