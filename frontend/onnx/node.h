// What the lowering of an ONNX operator sees of its node. Private to the importer.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "frontend/graph_builder.h"
#include "frontend/onnx/qdq.h"
#include "frontend/operator_table.h"

namespace onnx {
class AttributeProto;
class NodeProto;
}  // namespace onnx

namespace hone {

class TensorReader;

// A node's inputs and attributes. It notes which were asked for, so that none is ignored by accident: a
// lowering must read or ignore() all that the node has. The accessors throw InputError for what is missing or
// has the wrong type.
class OnnxNode {
 public:
  OnnxNode(const onnx::NodeProto& proto, int opset, TensorReader& tensors, QdqFolder& qdq,
           std::vector<std::optional<Value>> inputs, std::vector<bool> outputs_used);

  GraphBuilder& graph() const;
  QdqFolder& qdq() const { return qdq_; }
  const std::string& input_name(size_t number) const;  // Of one that is there.
  const std::string& output_name() const;              // Of the first.
  int opset() const { return opset_; }
  int64_t output_count() const { return std::ssize(outputs_used_); }
  bool is_output_used(size_t number) const { return number < outputs_used_.size() && outputs_used_[number]; }

  Value input(size_t number);
  std::optional<Value> optional_input(size_t number);
  std::vector<Value> inputs();

  // This does not count as asking for the attribute.
  bool has(const std::string& name) const { return attributes_.contains(name); }
  // Without a default, the attribute is required.
  int64_t integer(const std::string& name, std::optional<int64_t> otherwise = {});
  bool flag(const std::string& name, bool otherwise = false) { return integer(name, otherwise ? 1 : 0) != 0; }
  double real(const std::string& name, std::optional<double> otherwise = {});
  std::string text(const std::string& name, std::optional<std::string> otherwise = {});
  Shape integers(const std::string& name, std::optional<Shape> otherwise = {});
  std::vector<float> reals(const std::string& name);
  Value tensor(const std::string& name);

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

  // Throws for an input or attribute that nothing asked for.
  void require_all_honoured() const;

 private:
  const onnx::AttributeProto* find(const std::string& name, int type, bool is_required);

  const onnx::NodeProto& proto_;
  int opset_;
  TensorReader& tensors_;
  QdqFolder& qdq_;
  std::vector<std::optional<Value>> inputs_;
  std::vector<bool> inputs_asked_;
  std::vector<bool> outputs_used_;
  std::map<std::string, const onnx::AttributeProto*> attributes_;
  std::set<std::string> asked_;
};

using OnnxOperators = OperatorTable<OnnxNode>;

// The families, each in a file of its own.
void add_elementwise(OnnxOperators& table);
void add_windows(OnnxOperators& table);
void add_reductions(OnnxOperators& table);
void add_normalizations(OnnxOperators& table);
void add_movement(OnnxOperators& table);
void add_generators(OnnxOperators& table);
void add_resampling(OnnxOperators& table);
void add_quantized(OnnxOperators& table);  // After the others, to some of which it adds integer forms.

// The windows that kernel_shape, strides, dilations, pads and auto_pad describe. Without kernel_shape, the
// taps are those of `weights`.
ops::Windows windows_of(OnnxNode& node, const Value& x, const std::optional<Value>& weights = {});

// ops::average_pool() with the node's attributes.
Value average_pool(OnnxNode& node, const Value& x, const std::optional<Expr>& zero_point = {});

// The type for a TensorProto.DataType. Throws InputError for those that Hone lacks.
DType dtype_from_onnx(int64_t type);

}  // namespace hone
