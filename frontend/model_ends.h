// What a model takes, gives and keeps: its file's inputs and outputs under --shape, --dim and --state.
// Everything here throws InputError.
#pragma once

#include "frontend/graph_builder.h"
#include "frontend/model_file.h"

namespace hone {

// An input as the file declares it. Flags may call it by its name or by its alias.
struct DeclaredInput {
  std::string name;
  DType dtype = DType::F32;
  std::optional<Shape> shape;  // Absent if even the rank is open. An open extent is below 0.
  std::string alias;
  std::vector<std::string>
      dim_names;  // May be short, or have empty ones. Such a dimension is called INPUT:K.
};

struct DeclaredOutput {
  std::string name;
  std::string alias;
};

class ModelEnds {
 public:
  // Adds the inputs and states to the graph. If an extent stays open, the message has the flags to pass.
  ModelEnds(GraphBuilder& graph, std::vector<DeclaredInput> inputs, std::vector<DeclaredOutput> outputs,
            const ImportOptions& options);

  const Value& input(size_t number) const { return values_[number]; }

  // Call it for each output, in order.
  void add_output(size_t number, const Value& value);

 private:
  void pair_states();
  std::optional<Extent> extent_named(const std::string& name, bool is_of_state);
  std::optional<Extents> extents_of(const DeclaredInput& input, bool is_state);
  Value add_input(size_t number, const Extents& extents);
  void add_next_state(size_t input, const Value& value);

  GraphBuilder& graph_;
  std::vector<DeclaredInput> inputs_;
  std::vector<DeclaredOutput> outputs_;
  const ImportOptions& options_;
  InputShapes shapes_;                        // By the inputs' names.
  std::map<size_t, size_t> state_of_output_;  // The number of the input.
  std::map<size_t, Value> states_;            // By that.
  std::map<std::string, Extent> named_;
  std::vector<std::string> lacking_;  // The flags to pass.
  std::vector<Value> values_;
  std::map<int, Expr> next_counts_;  // By the state that holds each.
};

}  // namespace hone
