#include "frontend/onnx/node.h"

#include <onnx/onnx_pb.h>

#include "frontend/onnx/tensors.h"

namespace hone {

using onnx::AttributeProto;

OnnxNode::OnnxNode(const onnx::NodeProto& proto, int opset, TensorReader& tensors, QdqFolder& qdq,
                   std::vector<std::optional<Value>> inputs, std::vector<bool> outputs_used)
    : proto_(proto),
      opset_(opset),
      tensors_(tensors),
      qdq_(qdq),
      inputs_(std::move(inputs)),
      inputs_asked_(inputs_.size()),
      outputs_used_(std::move(outputs_used)) {
  for (const AttributeProto& attribute : proto.attribute()) {
    require(attributes_.emplace(attribute.name(), &attribute).second, "it has the attribute '{}' twice",
            attribute.name());
  }
  ignore("consumed_inputs");  // A hint of the first opsets, on reusing memory.
}

GraphBuilder& OnnxNode::graph() const {
  return tensors_.graph();
}

const std::string& OnnxNode::input_name(size_t number) const {
  return proto_.input(static_cast<int>(number));
}

const std::string& OnnxNode::output_name() const {
  return proto_.output(0);
}

std::optional<Value> OnnxNode::optional_input(size_t number) {
  if (number >= inputs_.size()) return std::nullopt;
  inputs_asked_[number] = true;
  return inputs_[number];
}

Value OnnxNode::input(size_t number) {
  const std::optional<Value> value = optional_input(number);
  require(value.has_value(), "its input {} is missing", number + 1);
  return *value;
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

Value OnnxNode::tensor(const std::string& name) {
  return tensors_.read(find(name, AttributeProto::TENSOR, true)->t());
}

Shape OnnxNode::integers_from(const std::string& name, size_t input_number, std::optional<Shape> otherwise) {
  const std::optional<Value> given = optional_input(input_number);
  return given ? given->integers(fmt::format("its input '{}'", name)) : integers(name, std::move(otherwise));
}

void OnnxNode::require_all_honoured() const {
  for (const auto& [name, attribute] : attributes_)
    require(asked_.contains(name), "its attribute '{}' is not supported", name);
  for (size_t k = 0; k < inputs_.size(); ++k)
    require(inputs_asked_[k] || !inputs_[k], "its input {} is not supported", k + 1);
}

}  // namespace hone
