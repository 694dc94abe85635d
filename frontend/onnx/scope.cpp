#include "frontend/onnx/scope.h"

#include <onnx/onnx_pb.h>

#include "frontend/model_file.h"
#include "frontend/onnx/doubles.h"
#include "frontend/onnx/node.h"
#include "frontend/ops/extents.h"
#include "ir/limits.h"
#include "support/at_exit.h"

namespace hone {
namespace {

const onnx::AttributeProto& attribute_of(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found == node.attribute().end() ? onnx::AttributeProto::default_instance() : *found;
}

// The exact result of a node that gives a small constant of float64, if it is one that Hone can work out.
std::optional<Value> double_result(OnnxScope& scope, const onnx::NodeProto& node,
                                   std::vector<std::optional<OnnxValue>> inputs) {
  const std::string op = layer_of(node).op;
  if (op == "Constant") return scope.tensors().double_bits(attribute_of(node, "value").t());
  const auto is_small_constant = [](const std::optional<OnnxValue>& input) {
    return input && input->kind == OnnxValue::Kind::Tensor && input->tensor().is_constant() &&
           input->tensor().elements() <= kMostExactDoubles;
  };
  if (inputs.empty() || !std::ranges::all_of(inputs, is_small_constant)) return std::nullopt;
  if (op == "Cast" && attribute_of(node, "to").i() == onnx::TensorProto::DOUBLE)
    return inputs[0].value().double_bits.value_or(as_double_bits(inputs[0].value().tensor()));

  std::vector<Value> operands;
  for (std::optional<OnnxValue>& input : inputs) {
    const std::optional<Value> bits = input.value().double_bits;
    if (!bits && (operands.empty() || is_float(input.value().tensor().dtype))) return std::nullopt;
    if (bits) input = OnnxValue{{operands.emplace_back(*bits)}};
  }
  // These only move elements, so their usual lowerings work on the bits as i64.
  static const std::set<std::string> moves{"Concat", "Gather",  "Identity", "Reshape",
                                           "Slice",  "Squeeze", "Unsqueeze"};
  return moves.contains(op) ? OnnxNode(node, scope, std::move(inputs)).lower().at(0).tensor()
                            : on_double_bits(op, operands);
}

}  // namespace

const Value& OnnxValue::tensor() const {
  require(kind == Kind::Tensor, "it has {} where a tensor is needed",
          kind == Kind::Sequence ? "a sequence" : "an empty optional");
  return tensors[0];
}

const std::vector<Value>& OnnxValue::sequence() const {
  require(kind == Kind::Sequence, "it has no sequence where one is needed");
  return tensors;
}

Layer layer_of(const onnx::NodeProto& node) {
  const bool is_standard = node.domain().empty() || node.domain() == "ai.onnx";
  return {node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
          is_standard ? node.op_type() : node.domain() + "." + node.op_type()};
}

bool is_supported(const onnx::NodeProto& node) {
  return onnx_table().find(layer_of(node).op) != nullptr;
}

std::vector<std::string> names_read_by(const onnx::NodeProto& node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    const onnx::GraphProto& graph = attribute.g();
    std::vector<std::string> inside;
    std::unordered_set<std::string> own;
    for (const onnx::NodeProto& inner : graph.node()) {
      std::ranges::move(names_read_by(inner), std::back_inserter(inside));
      own.insert(inner.output().begin(), inner.output().end());
    }
    for (const onnx::ValueInfoProto& output : graph.output()) inside.push_back(output.name());
    for (const onnx::ValueInfoProto& input : graph.input()) own.insert(input.name());
    for (const onnx::TensorProto& tensor : graph.initializer()) own.insert(tensor.name());
    std::ranges::copy_if(inside, std::back_inserter(names),
                         [&](const std::string& name) { return !own.contains(name); });
  }
  return names;
}

OnnxScope::OnnxScope(OnnxFile& file, GraphBuilder& graph, const onnx::GraphProto& proto, OnnxScope* outer)
    : file_(file), graph_(graph), proto_(proto), outer_(outer), tensors_(graph, file.folder) {
  require(proto.sparse_initializer().empty(), "sparse initializers are not supported; store them dense");
  for (const onnx::TensorProto& tensor : proto.initializer()) initializers_[tensor.name()] = &tensor;
  for (int k = 0; k < proto.node_size(); ++k) {
    for (const std::string& name : proto.node(k).output())
      require(name.empty() || producers_.emplace(name, k).second, "two nodes write '{}'; the file is damaged",
              name);
  }
  order_needed_nodes();
  std::vector<Layer> unsupported;
  for (const int k : order_) {
    if (!is_supported(proto.node(k))) unsupported.push_back(layer_of(proto.node(k)));
  }
  refuse_unsupported(unsupported);
}

// Walks back from the outputs to find the needed nodes, and sorts them topologically by Kahn's algorithm.
// Of the ready nodes it takes the earliest in the file, as exporters choose an order that keeps few tensors
// alive.
void OnnxScope::order_needed_nodes() {
  std::vector<std::vector<int>> followers(proto_.node_size());
  std::map<int, int> waits_for;
  std::vector<int> unvisited;
  const auto use = [&](const std::string& name, int user) {
    needed_.insert(name);
    const auto producer = producers_.find(name);
    if (producer == producers_.end()) return;
    if (waits_for.emplace(producer->second, 0).second) unvisited.push_back(producer->second);
    if (user < 0) return;
    followers[producer->second].push_back(user);
    ++waits_for[user];
  };
  for (const onnx::ValueInfoProto& output : proto_.output()) use(output.name(), -1);
  while (!unvisited.empty()) {
    const int user = unvisited.back();
    unvisited.pop_back();
    for (const std::string& name : names_read_by(proto_.node(user))) use(name, user);
  }

  std::set<int> ready;
  for (const auto& [node, count] : waits_for) {
    if (count == 0) ready.insert(node);
  }
  while (!ready.empty()) {
    order_.push_back(ready.extract(ready.begin()).value());
    waits_for.erase(order_.back());
    for (const int follower : followers[order_.back()]) {
      if (--waits_for[follower] == 0) ready.insert(follower);
    }
  }
  if (!waits_for.empty()) {
    throw InputError("its graph has a cycle, at or before node '{}'; export it again",
                     layer_of(proto_.node(waits_for.begin()->first)).name);
  }
}

std::vector<OnnxValue> OnnxScope::lower(const std::vector<OnnxValue>& inputs) {
  auto next = inputs.begin();
  for (const onnx::ValueInfoProto& input : proto_.input()) {
    if (is_initializer(input.name())) continue;
    require(next != inputs.end(), "its body takes more inputs than it is given");
    require(!producers_.contains(input.name()) && values_.emplace(input.name(), *next++).second,
            "'{}' is defined twice; the file is damaged", input.name());
  }
  require(next == inputs.end(), "its body takes fewer inputs than it is given");
  const AtExit restores([&, own = graph_.enter_layer(-1)] { graph_.enter_layer(own); });
  for (const int k : order_) lower(proto_.node(k));
  std::vector<OnnxValue> outputs;
  for (const onnx::ValueInfoProto& output : proto_.output())
    outputs.push_back(
        concerning(fmt::format("output '{}'", output.name()), [&] { return value_of(output.name()); }));
  return outputs;
}

OnnxValue OnnxScope::value_of(const std::string& name) {
  OnnxValue value;
  if (const auto known = values_.find(name); known != values_.end()) {
    value = known->second;
  } else if (const auto initializer = initializers_.find(name); initializer != initializers_.end()) {
    // The model is the importer's own, and each tensor is taken once.
    auto& tensor = const_cast<onnx::TensorProto&>(
        *initializer->second);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    if (!file_.initializers.contains(&tensor)) {
      const AtExit restores([&, own = file_.graph.enter_layer(-1)] { file_.graph.enter_layer(own); });
      const TensorReader reader(file_.graph, file_.folder);
      concerning(fmt::format("tensor '{}'", name), [&] {
        const std::optional<Value> bits = reader.double_bits(tensor);
        file_.initializers[&tensor] = {
            .tensors = {reader.take(tensor)}, .type = tensor.data_type(), .double_bits = bits};
      });
    }
    value = file_.initializers.at(&tensor);
  } else {
    require(outer_ != nullptr, "nothing defines '{}'; the file is damaged", name);
    value = outer_->value_of(name);
  }
  for (Value& tensor : value.tensors) tensor = ops::tightened(graph_.capture(tensor));
  if (value.double_bits) value.double_bits = graph_.capture(*value.double_bits);
  return value;
}

void OnnxScope::define(const std::string& name, OnnxValue value) {
  require(std::ssize(value.tensors) <= kMaxSequenceLength, "a sequence has over {} tensors, Hone's limit",
          kMaxSequenceLength);
  if (value.kind == OnnxValue::Kind::Tensor && &graph_ == &file_.graph) graph_.name(value.tensor(), name);
  values_[name] = std::move(value);
}

void OnnxScope::lower(const onnx::NodeProto& node) {
  const Layer layer = layer_of(node);
  concerning(fmt::format("node '{}' ({})", layer.name, layer.op), [&] {
    require(++file_.nodes_lowered <= kMaxModelStages,
            "the model has over {} nodes once its loops are unrolled, Hone's limit", kMaxModelStages);
    graph_.enter_layer(-1);
    std::vector<std::optional<OnnxValue>> inputs;
    for (const std::string& input : node.input())
      inputs.push_back(input.empty() ? std::nullopt : std::optional(value_of(input)));
    const auto [number, is_new] = file_.layer_numbers.try_emplace(&node);
    if (is_new) number->second = graph_.add_layer(layer);
    graph_.enter_layer(number->second);
    if (fold_doubles(node, inputs)) return;
    const std::vector<OnnxValue> results = OnnxNode(node, *this, std::move(inputs)).lower();
    for (int k = 0; k < node.output_size(); ++k) {
      if (node.output(k).empty() || !is_needed(node.output(k))) continue;
      require(k < std::ssize(results), "its output {} is not supported", k + 1);
      define(node.output(k), results[k]);
    }
  });
}

// Defines the node's output if it is an exact float64 result, or a cast of one, and says whether it did.
bool OnnxScope::fold_doubles(const onnx::NodeProto& node,
                             const std::vector<std::optional<OnnxValue>>& inputs) {
  if (node.output_size() != 1) return false;
  if (const std::optional<Value> bits = double_result(*this, node, inputs)) {
    define(node.output(0), {.tensors = {from_double_bits(*bits, DType::F32)},
                            .type = onnx::TensorProto::DOUBLE,
                            .double_bits = bits});
    return true;
  }
  const bool is_cast = layer_of(node).op == "Cast" && file_.opset >= 6 && inputs.size() == 1 && inputs[0];
  const std::optional<Value> bits = is_cast ? inputs[0].value().double_bits : std::nullopt;
  if (!bits) return false;
  const int64_t type = attribute_of(node, "to").i();
  define(node.output(0),
         {.tensors = {cast_to_onnx(from_double_bits(*bits, dtype_from_onnx(type)), type)}, .type = type});
  return true;
}

}  // namespace hone
