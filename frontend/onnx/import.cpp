#include "frontend/onnx/import.h"

#include <onnx/onnx_pb.h>

#include <unordered_map>
#include <unordered_set>

#include "frontend/onnx/node.h"
#include "frontend/onnx/tensors.h"

namespace hone {
namespace {

const OnnxOperators& operators() {
  static const OnnxOperators table = [] {
    OnnxOperators all;
    for (const auto add : {add_windows, add_reductions, add_normalizations, add_elementwise, add_movement,
                           add_resampling, add_generators, add_quantized})
      add(all);
    return all;
  }();
  return table;
}

bool is_standard(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

int opset_of(const onnx::ModelProto& model) {
  // Opsets came with version 3 of the format.
  int64_t version = model.ir_version() < 3 ? 1 : 0;
  for (const auto& opset : model.opset_import())
    version = is_standard(opset.domain()) ? opset.version() : version;
  require(version <= kNewestOnnxOpset,
          "it uses opset {}, and this Hone knows those up to {}; export it for an older one", version,
          kNewestOnnxOpset);
  return static_cast<int>(std::max<int64_t>(version, 0));
}

std::vector<Layer> layers_of(const onnx::GraphProto& graph) {
  std::vector<Layer> layers;
  for (const onnx::NodeProto& node : graph.node()) {
    layers.push_back({node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
                      is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type(),
                      static_cast<int>(layers.size())});
  }
  return layers;
}

class Importer {
 public:
  Importer(const onnx::ModelProto& model, const std::filesystem::path& folder)
      : proto_(model.graph()),
        opset_(opset_of(model)),
        builder_(layers_of(proto_)),
        tensors_(builder_, folder) {
    require(proto_.sparse_initializer().empty(), "sparse initializers are not supported; store them dense");
    for (const onnx::TensorProto& tensor : proto_.initializer()) initializers_[tensor.name()] = &tensor;
    for (int k = 0; k < proto_.node_size(); ++k) {
      for (const std::string& name : proto_.node(k).output()) {
        require(name.empty() || producers_.emplace(name, k).second,
                "two nodes write '{}'; the file is damaged", name);
      }
    }
  }

  Graph run(const InputShapes& shapes) {
    const std::vector<int> order = needed_nodes_in_order();
    std::vector<Layer> unsupported;
    for (const int k : order) {
      if (const Layer& layer = builder_.layers()[k]; operators().find(layer.op) == nullptr)
        unsupported.push_back(layer);
    }
    refuse_unsupported(unsupported);
    require(opset_ > 0, "it names no opset, so it may be truncated; copy or export it again");

    add_inputs(shapes);
    for (const int k : order) {
      const Layer& layer = builder_.layers()[k];
      concerning(fmt::format("node '{}' ({})", layer.name, layer.op), [&] { lower(proto_.node(k), layer); });
    }
    for (const onnx::ValueInfoProto& output : proto_.output()) {
      concerning(fmt::format("output '{}'", output.name()), [&] { add_output(output); });
    }
    return builder_.finish();
  }

 private:
  // In the file's order where that works, as exporters choose one that keeps few tensors alive.
  std::vector<int> needed_nodes_in_order() {
    std::vector<std::vector<int>> followers(proto_.node_size());
    std::map<int, int> waits_for;
    std::vector<int> unvisited;
    const auto use = [&](const std::string& name, int user) {
      used_.insert(name);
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
      for (const std::string& name : proto_.node(user).input()) use(name, user);
    }

    std::set<int> ready;
    for (const auto& [node, count] : waits_for) {
      if (count == 0) ready.insert(node);
    }
    std::vector<int> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      waits_for.erase(order.back());
      for (const int follower : followers[order.back()]) {
        if (--waits_for[follower] == 0) ready.insert(follower);
      }
    }
    if (!waits_for.empty()) {
      throw InputError("its graph has a cycle, at or before node '{}'; export it again",
                       builder_.layers()[waits_for.begin()->first].name);
    }
    return order;
  }

  void add_inputs(const InputShapes& given) {
    std::vector<DeclaredInput> inputs;
    std::vector<DType> dtypes;
    for (const onnx::ValueInfoProto& input : proto_.input()) {
      if (initializers_.contains(input.name())) continue;
      require(input.type().has_tensor_type(),
              "input '{}' is no tensor; sequences, maps and optionals are not supported", input.name());
      const auto& type = input.type().tensor_type();
      dtypes.push_back(concerning(fmt::format("input '{}'", input.name()),
                                  [&] { return dtype_from_onnx(type.elem_type()); }));
      Shape shape;
      for (const auto& dim : type.shape().dim()) shape.push_back(dim.dim_value());
      inputs.push_back({input.name(), type.has_shape() ? std::optional(shape) : std::nullopt});
    }
    const std::vector<Shape> shapes = resolve_shapes(inputs, given);
    for (size_t k = 0; k < inputs.size(); ++k) {
      const std::string& name = inputs[k].name;
      require(!producers_.contains(name) &&
                  values_.emplace(name, builder_.input(name, dtypes[k], shapes[k])).second,
              "'{}' is defined twice; the file is damaged", name);
    }
  }

  Value value_of(const std::string& name) {
    if (const auto known = values_.find(name); known != values_.end()) return known->second;
    const auto initializer = initializers_.find(name);
    require(initializer != initializers_.end(), "nothing defines '{}'; the file is damaged", name);
    return values_[name] = concerning(fmt::format("tensor '{}'", name),
                                      [&] { return tensors_.read(*initializer->second); });
  }

  void lower(const onnx::NodeProto& proto, const Layer& layer) {
    builder_.enter_layer(-1);  // Initializers belong to no layer.
    std::vector<std::optional<Value>> inputs;
    for (const std::string& name : proto.input())
      inputs.push_back(name.empty() ? std::nullopt : std::optional(value_of(name)));
    std::vector<bool> outputs_used;
    for (const std::string& name : proto.output())
      outputs_used.push_back(!name.empty() && used_.contains(name));

    builder_.enter_layer(layer.number);
    OnnxNode node(proto, opset_, tensors_, qdq_, std::move(inputs), outputs_used);
    const std::vector<Value> results = (*operators().find(layer.op))(node).values;
    node.require_all_honoured();
    for (int k = 0; k < proto.output_size(); ++k) {
      if (!outputs_used[k]) continue;
      require(k < std::ssize(results), "its output {} is not supported", k + 1);
      builder_.name(results[k], proto.output(k));
      values_[proto.output(k)] = results[k];
    }
  }

  void add_output(const onnx::ValueInfoProto& output) {
    const Value value = value_of(output.name());
    if (const int type = output.type().tensor_type().elem_type(); type != onnx::TensorProto::UNDEFINED) {
      require(dtype_from_onnx(type) == value.dtype, "it is declared as {}, but is {}",
              long_name(dtype_from_onnx(type)), long_name(value.dtype));
    }
    builder_.output(output.name(), value);
  }

  const onnx::GraphProto& proto_;
  int opset_;
  GraphBuilder builder_;
  TensorReader tensors_;
  QdqFolder qdq_;
  std::unordered_map<std::string, const onnx::TensorProto*> initializers_;
  std::unordered_map<std::string, int> producers_;
  std::unordered_set<std::string> used_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace

Graph import_onnx(std::string_view bytes, const std::filesystem::path& folder, const InputShapes& shapes) {
  onnx::ModelProto model;
  require(model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && model.has_graph(),
          "it is truncated or no ONNX model; copy or export it again");
  return Importer(model, folder).run(shapes);
}

std::vector<OperatorInfo> onnx_operators() {
  return operators().infos();
}

}  // namespace hone
