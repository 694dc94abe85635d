#include "frontend/onnx/functions.h"

#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <map>

#include "frontend/graph_builder.h"
#include "ir/limits.h"

namespace hone {
namespace {

using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::NodeProto;
using Nodes = google::protobuf::RepeatedPtrField<NodeProto>;

// The protobuf numbers of fields that are newer than the ONNX that Hone is built with. They are read from a
// message's unknown fields.
constexpr int kDefaultsOfFunction = 11;
constexpr int kOverloadOfFunction = 13;
constexpr int kOverloadOfNode = 8;

std::vector<std::string> newer_field(const google::protobuf::UnknownFieldSet& fields, int number) {
  std::vector<std::string> values;
  for (int k = 0; k < fields.field_count(); ++k) {
    const auto& field = fields.field(k);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.push_back(field.length_delimited());
  }
  return values;
}

// What one call makes of its function's names and attributes. Formal inputs and outputs become the caller's
// names, and all other names get a prefix that is unique to the call.
class Call {
 public:
  Call(const NodeProto& node, const FunctionProto& function, std::string prefix)
      : prefix_(std::move(prefix)) {
    require(node.input_size() <= function.input_size() && node.output_size() <= function.output_size(),
            "a call of '{}' has too many inputs or outputs; the file is damaged", function.name());
    for (int k = 0; k < function.input_size(); ++k)
      names_[function.input(k)] = k < node.input_size() ? node.input(k) : "";
    for (int k = 0; k < node.output_size(); ++k) {
      if (!node.output(k).empty()) names_.emplace(function.output(k), node.output(k));
    }
    for (const std::string& bytes : newer_field(function.unknown_fields(), kDefaultsOfFunction)) {
      if (AttributeProto usual; usual.ParseFromString(bytes)) attributes_[usual.name()] = usual;
    }
    for (const AttributeProto& given : node.attribute()) attributes_[given.name()] = given;
  }

  // Rewrites a node of the function's body for this call. An attribute that refers to one of the function's
  // takes the caller's value, or else the default, or else is dropped.
  void bind(NodeProto& node) const {
    if (!node.name().empty()) node.set_name(prefix_ + node.name());
    for (std::string& name : *node.mutable_input()) name = outer_name(name);
    for (std::string& name : *node.mutable_output()) name = outer_name(name);
    google::protobuf::RepeatedPtrField<AttributeProto> bound;
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) bind(*attribute.mutable_g());
      const auto given = attributes_.find(attribute.ref_attr_name());
      if (!attribute.ref_attr_name().empty() && given == attributes_.end()) continue;
      *bound.Add() = attribute.ref_attr_name().empty() ? attribute : given->second;
      bound.rbegin()->set_name(attribute.name());
    }
    node.mutable_attribute()->Swap(&bound);
  }

 private:
  void bind(onnx::GraphProto& branch) const {
    for (NodeProto& node : *branch.mutable_node()) bind(node);
    for (auto& tensor : *branch.mutable_initializer()) tensor.set_name(outer_name(tensor.name()));
    for (auto& input : *branch.mutable_input()) input.set_name(outer_name(input.name()));
    for (auto& output : *branch.mutable_output()) output.set_name(outer_name(output.name()));
  }

  std::string outer_name(const std::string& name) const {
    const auto bound = names_.find(name);
    return bound != names_.end() ? bound->second : (name.empty() ? name : prefix_ + name);
  }

  std::string prefix_;
  std::map<std::string, std::string> names_;
  std::map<std::string, AttributeProto> attributes_;
};

class Inliner {
 public:
  Inliner(const onnx::ModelProto& model, const std::function<bool(const NodeProto&)>& is_built_in)
      : is_built_in_(is_built_in) {
    for (const FunctionProto& each : model.functions())
      functions_[{each.domain(), each.name(), newer_field(each.unknown_fields(), kOverloadOfFunction)}] =
          &each;
  }

  void expand(onnx::GraphProto& graph, int depth) {
    Nodes expanded;
    for (NodeProto& node : *graph.mutable_node()) add(std::move(node), expanded, depth);
    graph.mutable_node()->Swap(&expanded);
  }

 private:
  void add(NodeProto node, Nodes& into, int depth) {
    constexpr int kDeepest = 64;
    require(depth < kDeepest && ++nodes_ < kMaxModelStages,
            "its functions call each other without end; export it again");
    const auto found =
        functions_.find({node.domain(), node.op_type(), newer_field(node.unknown_fields(), kOverloadOfNode)});
    if (found == functions_.end() || is_built_in_(node)) {
      for (AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) expand(*attribute.mutable_g(), depth + 1);
      }
      *into.Add() = std::move(node);
      return;
    }
    // The count keeps apart calls that have one name, or none.
    const Call call(node, *found->second,
                    fmt::format("{}#{}/", node.name().empty() ? node.op_type() : node.name(), nodes_));
    for (NodeProto inner : found->second->node()) {
      call.bind(inner);
      add(std::move(inner), into, depth + 1);
    }
  }

  const std::function<bool(const NodeProto&)>& is_built_in_;
  std::map<std::tuple<std::string, std::string, std::vector<std::string>>, const FunctionProto*> functions_;
  int nodes_ = 0;
};

}  // namespace

void inline_functions(onnx::ModelProto& model, const std::function<bool(const NodeProto&)>& is_built_in) {
  if (model.functions_size() > 0) Inliner(model, is_built_in).expand(*model.mutable_graph(), 0);
}

}  // namespace hone
