#include "frontend/onnx/cut.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "frontend/graph_builder.h"
#include "frontend/onnx/types.h"

namespace hone {
namespace {

std::string* output_named(onnx::GraphProto& graph, const std::string& name) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (std::string& output : *node.mutable_output()) {
      if (output == name && !name.empty()) return &output;
    }
  }
  return nullptr;
}

// People often know the node's name, as a viewer shows that first.
void require_tensor(onnx::GraphProto& graph, const std::string& name, std::string_view flag) {
  if (output_named(graph, name) != nullptr ||
      std::ranges::count(graph.input(), name, &onnx::ValueInfoProto::name) > 0)
    return;
  const auto node = std::ranges::find(graph.node(), name, &onnx::NodeProto::name);
  throw InputError("{}: it has no tensor '{}'; {}", flag, name,
                   node == graph.node().end()
                       ? "name one that a node writes"
                       : fmt::format("that is a node, which writes: {}", fmt::join(node->output(), ", ")));
}

onnx::ValueInfoProto described(const onnx::GraphProto& graph, const std::string& name,
                               const std::vector<Tensor>& known) {
  onnx::ValueInfoProto info;
  info.set_name(name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  if (const auto tensor = std::ranges::find(known, name, &Tensor::name); tensor != known.end()) {
    type.set_elem_type(onnx_type_of(tensor->dtype));
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const int64_t extent : tensor->shape) shape.add_dim()->set_dim_value(extent);
    return info;
  }
  for (const auto* infos : {&graph.value_info(), &graph.output()}) {
    if (const auto stated = std::ranges::find(*infos, name, &onnx::ValueInfoProto::name);
        stated != infos->end())
      return *stated;
  }
  return info;
}

}  // namespace

void cut_graph(onnx::GraphProto& graph, const ModelFlags& flags, const std::vector<Tensor>& known) {
  for (const std::string& name : flags.to) require_tensor(graph, name, "--to");
  google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> inputs;
  for (const std::string& name : flags.from) {
    require_tensor(graph, name, "--from");
    if (std::string* output = output_named(graph, name)) {
      *inputs.Add() = described(graph, name, known);
      output->clear();
    }
  }
  inputs.MergeFrom(graph.input());
  graph.mutable_input()->Swap(&inputs);
  if (!flags.to.empty()) graph.clear_output();
  for (const std::string& name : flags.to) graph.add_output()->set_name(name);
}

}  // namespace hone
