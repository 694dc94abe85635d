// Lowers the operators of one subgraph: the model's own, or one use of a branch, a loop or an initialiser.
// Private to the importer.
#pragma once

#include <map>

#include "frontend/tflite/call.h"
#include "frontend/tflite/file.h"

namespace hone {

// The present values of the model's variables, by name. A handle is a constant: the number of such a name.
using Variables = std::map<std::string, Value>;

// What all subgraphs of a model share. One may be lowered more than once.
struct TfliteModel {
  GraphBuilder& graph;
  std::vector<std::string> handles;
  Variables states;  // As a run finds them.
  std::map<const tfl::Operator*, int> layer_numbers;
  int64_t operators_lowered = 0;
};

// The operators that this file lowers itself.
void add_control(TfliteOperators& table);

// Throws InputError for all unknown operators at once.
void require_known(std::vector<Layer> layers);

// Tensors go by their numbers, and -1 stands for an optional input that is left out. One that nothing has
// written must be a constant or a variable.
class TfliteSubgraph {
 public:
  TfliteSubgraph(TfliteModel& model, const TfliteFile& file, GraphBuilder& graph, Variables& variables,
                 int nesting = 0)
      : model_(model), file_(file), graph_(graph), variables_(variables), nesting_(nesting) {}

  void define(int64_t number, const Value& value);
  Value value_of(int64_t number);

  // In the file's order, which is that of execution.
  void lower(const std::vector<Layer>& layers);

 private:
  void lower(const tfl::Operator& op, const std::string& name);
  std::vector<Value> results_of(const tfl::Operator& op, const std::string& name, const TfliteCall& call);
  std::vector<Value> run(int64_t subgraph, GraphBuilder& graph, const std::vector<Value>& inputs,
                         Variables& variables, bool is_initialiser = false);
  std::vector<Value> branch(const TfliteCall& call);
  std::vector<Value> loop(const TfliteCall& call);
  void initialize(const TfliteCall& call);
  Value handle(const TfliteCall& call);
  const std::string& variable_at(const Value& handle) const;
  Value& variable(const std::string& name, const Value& first);
  Value& variable_like(const std::string& name, int64_t tensor);

  TfliteModel& model_;
  const TfliteFile& file_;
  GraphBuilder& graph_;
  Variables& variables_;
  int nesting_;
  bool is_initialiser_ = false;
  std::map<int64_t, Value> values_;
};

}  // namespace hone
