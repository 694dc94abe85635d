// What the lowering of an ONNX operator sees of its node. Private to the importer.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "frontend/graph_builder.h"
#include "frontend/onnx/scope.h"
#include "frontend/onnx/types.h"
#include "frontend/operator_table.h"

namespace onnx {
class AttributeProto;
class NodeProto;
}  // namespace onnx

namespace hone {

// As Results, where some may be no tensors.
struct OnnxResults {
  // NOLINTBEGIN(google-explicit-constructor)
  OnnxResults(const Value& only) : values{{{only}}} {}
  OnnxResults(OnnxValue only) : values{std::move(only)} {}
  OnnxResults(std::vector<OnnxValue> all) : values(std::move(all)) {}
  OnnxResults(const std::vector<Value>& all) {
    for (const Value& each : all) values.push_back({{each}});
  }
  OnnxResults(const Results& all) : OnnxResults(all.values) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<OnnxValue> values;
};

// A node's inputs and attributes. It notes which were asked for, so that none is ignored by accident: a
// lowering must read or ignore() all that the node has. The accessors throw InputError for what is missing or
// has the wrong type.
class OnnxNode {
 public:
  OnnxNode(const onnx::NodeProto& proto, OnnxScope& scope, std::vector<std::optional<OnnxValue>> inputs);

  // Runs its operator's lowering. Throws for an input or attribute that this did not ask for.
  std::vector<OnnxValue> lower();

  OnnxScope& scope() const { return scope_; }
  GraphBuilder& graph() const { return scope_.graph(); }
  QdqFolder& qdq() const { return scope_.qdq(); }
  const std::string& input_name(size_t number) const;  // Of one that is there.
  const std::string& output_name() const;              // Of the first.
  int opset() const { return scope_.file().opset; }
  size_t input_count() const { return inputs_.size(); }
  int64_t output_count() const;
  bool is_output_used(size_t number) const;

  Value input(size_t number) { return operand(number).tensor(); }
  std::optional<Value> optional_input(size_t number);
  std::vector<Value> inputs();
  // These take a sequence too.
  const OnnxValue& operand(size_t number);
  const std::optional<OnnxValue>& optional_operand(size_t number);

  // This does not count as asking for the attribute.
  bool has(const std::string& name) const { return attributes_.contains(name); }
  // Without a default, the attribute is required.
  int64_t integer(const std::string& name, std::optional<int64_t> otherwise = {});
  bool flag(const std::string& name, bool otherwise = false) { return integer(name, otherwise ? 1 : 0) != 0; }
  double real(const std::string& name, std::optional<double> otherwise = {});
  std::string text(const std::string& name, std::optional<std::string> otherwise = {});
  Shape integers(const std::string& name, std::optional<Shape> otherwise = {});
  std::vector<float> reals(const std::string& name);
  OnnxValue tensor(const std::string& name);
  std::vector<std::string> texts(const std::string& name, std::vector<std::string> otherwise);
  const onnx::GraphProto& subgraph(const std::string& name);

  // A text attribute that names one of the choices. The first is the default.
  template <typename Choice>
  Choice choice(const std::string& name, std::initializer_list<std::pair<std::string_view, Choice>> choices) {
    const std::string given = text(name, std::string(choices.begin()->first));
    for (const auto& [spelling, meaning] : choices) {
      if (spelling == given) return meaning;
    }
    throw InputError("its {} '{}' is not supported", name, given);
  }

  // A list that early opsets give as an attribute, and later ones as a constant input.
  Shape integers_from(const std::string& name, size_t input_number, std::optional<Shape> otherwise = {});

  // For an attribute that cannot change the result.
  void ignore(const std::string& name) { asked_.insert(name); }

 private:
  const onnx::AttributeProto* find(const std::string& name, int type, bool is_required);

  const onnx::NodeProto& proto_;
  OnnxScope& scope_;
  std::vector<std::optional<OnnxValue>> inputs_;
  std::vector<bool> inputs_asked_;
  std::map<std::string, const onnx::AttributeProto*> attributes_;
  std::set<std::string> asked_;
};

using OnnxOperators = OperatorTable<OnnxNode, OnnxResults>;

const OnnxOperators& onnx_table();

// The families, each in a file of its own.
void add_elementwise(OnnxOperators& table);
void add_windows(OnnxOperators& table);
void add_reductions(OnnxOperators& table);
void add_normalizations(OnnxOperators& table);
void add_movement(OnnxOperators& table);
void add_generators(OnnxOperators& table);
void add_resampling(OnnxOperators& table);
void add_selection(OnnxOperators& table);
void add_control(OnnxOperators& table);
void add_sequences(OnnxOperators& table);
void add_recurrent(OnnxOperators& table);
void add_attention(OnnxOperators& table);
void add_fused(OnnxOperators& table);
void add_signals(OnnxOperators& table);
void add_regions(OnnxOperators& table);
void add_losses(OnnxOperators& table);
void add_quantized(OnnxOperators& table);  // After the others, to some of which it adds integer forms.

void add_block_quantized(OnnxOperators& table);  // After that.

// The windows that kernel_shape, strides, dilations, pads and auto_pad describe. Without kernel_shape, the
// taps are those of `weights`.
ops::Windows windows_of(OnnxNode& node, const Value& x, const std::optional<Value>& weights = {});

// ops::average_pool() with the node's attributes.
Value average_pool(OnnxNode& node, const Value& x, const std::optional<Expr>& zero_point = {});

}  // namespace hone
