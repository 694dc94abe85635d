#include "frontend/onnx/node.h"

#include <onnx/onnx_pb.h>

#include <utility>

#include "frontend/onnx/tensors.h"

namespace hone {

using onnx::AttributeProto;

const OnnxOperators& onnx_table() {
  static const OnnxOperators table = [] {
    OnnxOperators all;
    for (const auto add :
         {add_windows, add_reductions, add_normalizations, add_elementwise, add_movement, add_resampling,
          add_regions, add_generators, add_selection, add_control, add_sequences, add_recurrent,
          add_attention, add_signals, add_losses, add_quantized, add_block_quantized, add_fused})
      add(all);
    return all;
  }();
  return table;
}

OnnxNode::OnnxNode(const onnx::NodeProto& proto, OnnxScope& scope,
                   std::vector<std::optional<OnnxValue>> inputs)
    : proto_(proto), scope_(scope), inputs_(std::move(inputs)), inputs_asked_(inputs_.size()) {
  for (const AttributeProto& attribute : proto.attribute()) {
    require(attributes_.emplace(attribute.name(), &attribute).second, "it has the attribute '{}' twice",
            attribute.name());
  }
  ignore("consumed_inputs");  // A hint of the first opsets, on reusing memory.
}

int64_t OnnxNode::output_count() const {
  return proto_.output_size();
}

bool OnnxNode::is_output_used(size_t number) const {
  if (std::cmp_greater_equal(number, output_count())) return false;
  const std::string& name = proto_.output(static_cast<int>(number));
  return !name.empty() && scope_.is_needed(name);
}

const std::string& OnnxNode::input_name(size_t number) const {
  return proto_.input(static_cast<int>(number));
}

const std::string& OnnxNode::output_name() const {
  return proto_.output(0);
}

const std::optional<OnnxValue>& OnnxNode::optional_operand(size_t number) {
  static const std::optional<OnnxValue> none;
  if (number >= inputs_.size()) return none;
  inputs_asked_[number] = true;
  return inputs_[number];
}

const OnnxValue& OnnxNode::operand(size_t number) {
  const std::optional<OnnxValue>& value = optional_operand(number);
  require(value.has_value(), "its input {} is missing", number + 1);
  return value.value();
}

std::optional<Value> OnnxNode::optional_input(size_t number) {
  return optional_operand(number) ? std::optional(input(number)) : std::nullopt;
}

std::vector<Value> OnnxNode::inputs() {
  std::vector<Value> all{input(0)};
  while (all.size() < inputs_.size()) all.push_back(input(all.size()));
  return all;
}

const AttributeProto* OnnxNode::find(const std::string& name, int type, bool is_required) {
  asked_.insert(name);
  const auto found = attributes_.find(name);
  require(found != attributes_.end() || !is_required, "its attribute '{}' is missing", name);
  if (found == attributes_.end()) return nullptr;
  // The earliest files leave the type out.
  require(!found->second->has_type() || found->second->type() == type,
          "its attribute '{}' must be of type {}", name, AttributeProto::AttributeType_Name(type));
  return found->second;
}

int64_t OnnxNode::integer(const std::string& name, std::optional<int64_t> otherwise) {
  const AttributeProto* found = find(name, AttributeProto::INT, !otherwise);
  return found != nullptr ? found->i() : otherwise.value();
}

double OnnxNode::real(const std::string& name, std::optional<double> otherwise) {
  const AttributeProto* found = find(name, AttributeProto::FLOAT, !otherwise);
  return found != nullptr ? found->f() : otherwise.value();
}

std::string OnnxNode::text(const std::string& name, std::optional<std::string> otherwise) {
  const AttributeProto* found = find(name, AttributeProto::STRING, !otherwise);
  return found != nullptr ? found->s() : otherwise.value();
}

Shape OnnxNode::integers(const std::string& name, std::optional<Shape> otherwise) {
  const AttributeProto* found = find(name, AttributeProto::INTS, !otherwise);
  return found != nullptr ? Shape(found->ints().begin(), found->ints().end()) : otherwise.value();
}

std::vector<float> OnnxNode::reals(const std::string& name) {
  const auto& values = find(name, AttributeProto::FLOATS, true)->floats();
  return {values.begin(), values.end()};
}

OnnxValue OnnxNode::tensor(const std::string& name) {
  const onnx::TensorProto& given = find(name, AttributeProto::TENSOR, true)->t();
  return {.tensors = {scope_.tensors().read(given)}, .type = given.data_type()};
}

std::vector<std::string> OnnxNode::texts(const std::string& name, std::vector<std::string> otherwise) {
  if (const AttributeProto* found = find(name, AttributeProto::STRINGS, false))
    otherwise.assign(found->strings().begin(), found->strings().end());
  return otherwise;
}

const onnx::GraphProto& OnnxNode::subgraph(const std::string& name) {
  return find(name, AttributeProto::GRAPH, true)->g();
}

Shape OnnxNode::integers_from(const std::string& name, size_t input_number, std::optional<Shape> otherwise) {
  const std::optional<Value> given = optional_input(input_number);
  return given ? given->integers(fmt::format("its input '{}'", name)) : integers(name, std::move(otherwise));
}

std::vector<OnnxValue> OnnxNode::lower() {
  OnnxResults results = (*onnx_table().find(layer_of(proto_).op))(*this);
  for (const auto& [name, attribute] : attributes_)
    require(asked_.contains(name), "its attribute '{}' is not supported", name);
  for (size_t k = 0; k < inputs_.size(); ++k)
    require(inputs_asked_[k] || !inputs_[k], "its input {} is not supported", k + 1);
  return std::move(results.values);
}

}  // namespace hone
