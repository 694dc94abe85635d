#include "frontend/onnx/import.h"

#include <onnx/onnx_pb.h>

#include <unordered_map>
#include <unordered_set>

#include "frontend/onnx/doubles.h"
#include "frontend/onnx/functions.h"
#include "frontend/onnx/node.h"
#include "frontend/onnx/tensors.h"
#include "ir/limits.h"

namespace hone {
namespace {

const OnnxOperators& operators() {
  static const OnnxOperators table = [] {
    OnnxOperators all;
    for (const auto add : {add_windows, add_reductions, add_normalizations, add_elementwise, add_movement,
                           add_resampling, add_generators, add_quantized})
      add(all);
    all.begin_family("Control");
    all.add("If", {}, "its condition must follow from constants and shapes");  // The importer's own work.
    return all;
  }();
  return table;
}

bool is_standard(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

// The version of the standard operator set, or 0 if the model names none.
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

Layer layer_of(const onnx::NodeProto& node) {
  return {node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
          is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type()};
}

bool is_supported(const onnx::NodeProto& node) {
  return operators().find(layer_of(node).op) != nullptr;
}

std::vector<Layer> layers_of(const onnx::GraphProto& graph) {
  std::vector<Layer> layers;
  for (int k = 0; k < graph.node_size(); ++k) layers.emplace_back(layer_of(graph.node(k))).number = k;
  return layers;
}

// A node's inputs, and all names that its branches read, since those may come from the outer graph. Names
// that a branch defines for itself are among them.
std::vector<std::string> names_read_by(const onnx::NodeProto& node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node())
      std::ranges::move(names_read_by(inner), std::back_inserter(names));
    for (const onnx::ValueInfoProto& output : attribute.g().output()) names.push_back(output.name());
  }
  return names;
}

const onnx::AttributeProto& attribute_of(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found == node.attribute().end() ? onnx::AttributeProto::default_instance() : *found;
}

// Lowers one node after another, and keeps the value of each name. An initializer becomes a constant when it
// is first read. The shapes of all stages follow from those of the inputs; the file's value_info is not used.
class Importer {
 public:
  Importer(onnx::ModelProto& model, const std::filesystem::path& folder, const ImportOptions& options)
      : proto_(model.graph()),
        opset_(opset_of(model)),
        options_(options),
        builder_(layers_of(proto_), options.edition),
        tensors_(builder_, folder) {
    require(proto_.sparse_initializer().empty(), "sparse initializers are not supported; store them dense");
    for (onnx::TensorProto& tensor : *model.mutable_graph()->mutable_initializer())
      initializers_[tensor.name()] = &tensor;
    for (int k = 0; k < proto_.node_size(); ++k) {
      for (const std::string& name : proto_.node(k).output()) {
        require(name.empty() || producers_.emplace(name, k).second,
                "two nodes write '{}'; the file is damaged", name);
      }
    }
  }

  Graph run() {
    const std::vector<int> order = needed_nodes_in_order();
    std::vector<Layer> unsupported;
    for (const int k : order) {
      if (const Layer& layer = builder_.layers()[k]; operators().find(layer.op) == nullptr)
        unsupported.push_back(layer);
    }
    refuse_unsupported(unsupported);
    require(opset_ > 0, "it names no opset, so it may be truncated; copy or export it again");

    if (options_.is_for_library) require_weights_to_fit();
    add_inputs(options_.shapes);
    for (const int k : order) lower(proto_.node(k), k);
    for (const onnx::ValueInfoProto& output : proto_.output()) {
      concerning(fmt::format("output '{}'", output.name()), [&] { add_output(output); });
    }
    notice_float16_ends();
    return builder_.finish();
  }

 private:
  // Walks back from the outputs to find the needed nodes, and sorts them topologically by Kahn's algorithm.
  // Of the ready nodes it takes the earliest in the file, as exporters choose an order that keeps few tensors
  // alive.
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
      for (const std::string& name : names_read_by(proto_.node(user))) use(name, user);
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

  void require_weights_to_fit() const {
    int64_t bytes = 0;
    for (const auto& [name, tensor] : initializers_) {
      if (used_.contains(name))
        bytes += concerning(fmt::format("tensor '{}'", name),
                            [&, tensor = tensor] { return held_bytes(*tensor); });
    }
    require(bytes <= kMaxWeightBytes,
            "its weights take {} MiB, and a library holds at most {} MiB; quantize or split the model",
            bytes >> 20, kMaxWeightBytes >> 20);
  }

  void add_inputs(const InputShapes& given) {
    std::vector<DeclaredInput> inputs;
    std::vector<DType> dtypes;
    for (const onnx::ValueInfoProto& input : proto_.input()) {
      // An input that has an initializer is taken as that constant.
      if (initializers_.contains(input.name())) continue;
      require(input.type().has_tensor_type(),
              "input '{}' is no tensor; sequences, maps and optionals are not supported", input.name());
      const auto& type = input.type().tensor_type();
      dtypes.push_back(concerning(fmt::format("input '{}'", input.name()),
                                  [&] { return dtype_from_onnx(type.elem_type()); }));
      Shape shape;
      for (const auto& dim : type.shape().dim()) shape.push_back(dim.has_dim_value() ? dim.dim_value() : -1);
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
    return concerning(fmt::format("tensor '{}'", name),
                      [&] { return define_constant(name, *initializer->second); });
  }

  Value define_constant(const std::string& name, onnx::TensorProto& tensor) {
    set_double_bits(name, tensors_.double_bits(tensor));
    return values_[name] = tensors_.take(tensor);
  }

  // Sets or clears a name's exact value. Branches may use a name again, so an old one must not survive.
  void set_double_bits(const std::string& name, const std::optional<Value>& bits) {
    double_bits_.erase(name);
    if (bits) double_bits_[name] = *bits;
  }

  std::optional<Value> double_bits_of(const std::string& name) const {
    const auto found = double_bits_.find(name);
    return found == double_bits_.end() ? std::nullopt : std::optional(found->second);
  }

  // A branch's nodes belong to the layer of its If.
  void lower(const onnx::NodeProto& proto, int layer) {
    const std::string op = layer_of(proto).op;
    concerning(fmt::format("node '{}' ({})", layer_of(proto).name, op), [&] {
      builder_.enter_layer(-1);  // Initializers belong to no layer.
      std::vector<std::optional<Value>> inputs;
      for (const std::string& input : proto.input())
        inputs.push_back(input.empty() ? std::nullopt : std::optional(value_of(input)));
      builder_.enter_layer(layer);
      if (op == "If") {
        take_branch(proto, inputs, layer);
      } else if (!fold_doubles(proto, op, inputs)) {
        define_outputs(proto, results_of(proto, op, inputs));
      }
    });
  }

  std::vector<Value> results_of(const onnx::NodeProto& proto, const std::string& op,
                                std::vector<std::optional<Value>> inputs) {
    std::vector<bool> outputs_used;
    for (const std::string& name : proto.output())
      outputs_used.push_back(!name.empty() && used_.contains(name));
    OnnxNode node(proto, opset_, tensors_, qdq_, std::move(inputs), outputs_used);
    std::vector<Value> results = (*operators().find(op))(node).values;
    node.require_all_honoured();
    return results;
  }

  void define_outputs(const onnx::NodeProto& proto, const std::vector<Value>& results) {
    for (int k = 0; k < proto.output_size(); ++k) {
      if (proto.output(k).empty() || !used_.contains(proto.output(k))) continue;
      require(k < std::ssize(results), "its output {} is not supported", k + 1);
      builder_.name(results[k], proto.output(k));
      values_[proto.output(k)] = results[k];
      double_bits_.erase(proto.output(k));
    }
  }

  // Resolves an If when compiling, by lowering the chosen branch in its place.
  void take_branch(const onnx::NodeProto& proto, const std::vector<std::optional<Value>>& inputs, int layer) {
    require(inputs.size() == 1 && inputs[0] && inputs[0]->is_constant(),
            "its condition depends on the model's inputs, which is not supported; export the model with one "
            "branch");
    onnx::GraphProto branch =
        attribute_of(proto, inputs[0]->integer("its condition") != 0 ? "then_branch" : "else_branch").g();
    std::vector<Layer> unsupported;
    for (const onnx::NodeProto& node : branch.node()) {
      if (!is_supported(node)) unsupported.push_back(layer_of(node));
    }
    refuse_unsupported(unsupported);

    for (onnx::TensorProto& tensor : *branch.mutable_initializer()) define_constant(tensor.name(), tensor);
    for (const onnx::NodeProto& node : branch.node()) lower(node, layer);
    std::vector<Value> results;
    for (const onnx::ValueInfoProto& output : branch.output()) results.push_back(value_of(output.name()));
    define_outputs(proto, results);
  }

  // The exact result of a node that gives a small constant of float64, if it is one that Hone can work out.
  std::optional<Value> double_result(const onnx::NodeProto& proto, const std::string& op,
                                     std::vector<std::optional<Value>> inputs) {
    if (op == "Constant") return tensors_.double_bits(attribute_of(proto, "value").t());
    const auto is_small_constant = [](const std::optional<Value>& input) {
      return input && input->is_constant() && input->elements() <= kMostExactDoubles;
    };
    if (inputs.empty() || !std::ranges::all_of(inputs, is_small_constant)) return std::nullopt;
    if (op == "Cast" && attribute_of(proto, "to").i() == onnx::TensorProto::DOUBLE)
      return double_bits_of(proto.input(0)).value_or(as_double_bits(*inputs[0]));

    std::vector<Value> operands;
    for (int k = 0; k < proto.input_size(); ++k) {
      const std::optional<Value> bits = double_bits_of(proto.input(k));
      if (!bits && (k == 0 || is_float(inputs[k]->dtype))) return std::nullopt;
      if (bits) operands.push_back(*(inputs[k] = bits));
    }
    // These only move elements, so their usual lowerings work on the bits as i64.
    static const std::set<std::string> moves{"Concat", "Gather",  "Identity", "Reshape",
                                             "Slice",  "Squeeze", "Unsqueeze"};
    return moves.contains(op) ? results_of(proto, op, std::move(inputs)).at(0) : on_double_bits(op, operands);
  }

  // Defines the node's output if it is an exact float64 result, or a cast of one, and says whether it did.
  // See doubles.h.
  bool fold_doubles(const onnx::NodeProto& proto, const std::string& op,
                    const std::vector<std::optional<Value>>& inputs) {
    if (proto.output_size() != 1) return false;
    if (const std::optional<Value> bits = double_result(proto, op, inputs)) {
      define_outputs(proto, {from_double_bits(*bits, DType::F32)});
      set_double_bits(proto.output(0), bits);
      return true;
    }
    const std::optional<Value> bits =
        op == "Cast" && opset_ >= 6 && inputs.size() == 1 ? double_bits_of(proto.input(0)) : std::nullopt;
    if (bits)
      define_outputs(proto, {from_double_bits(*bits, dtype_from_onnx(attribute_of(proto, "to").i()))});
    return bits.has_value();
  }

  void notice_float16_ends() {
    std::vector<std::string_view> names;
    for (const auto* ends : {&proto_.input(), &proto_.output()}) {
      for (const onnx::ValueInfoProto& end : *ends) {
        if (end.type().tensor_type().elem_type() == onnx::TensorProto::FLOAT16 &&
            !initializers_.contains(end.name()))
          names.emplace_back(end.name());
      }
    }
    if (!names.empty())
      builder_.notice(fmt::format(
          "The file has '{}' as float16, and a library as float32; --precision decides what it holds inside.",
          fmt::join(names, "', '")));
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
  const ImportOptions& options_;
  GraphBuilder builder_;
  TensorReader tensors_;
  QdqFolder qdq_;
  std::unordered_map<std::string, onnx::TensorProto*> initializers_;
  std::unordered_map<std::string, int> producers_;
  std::unordered_set<std::string> used_;
  std::unordered_map<std::string, Value> values_;
  std::unordered_map<std::string, Value> double_bits_;
};

}  // namespace

Graph import_onnx(std::string bytes, const std::filesystem::path& folder, const ImportOptions& options) {
  onnx::ModelProto model;
  require(model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && model.has_graph(),
          "it is truncated or no ONNX model; copy or export it again");
  // Frees the file's bytes, since the parsed model has its own copy of the weights.
  std::string().swap(bytes);
  inline_functions(model, is_supported);
  return Importer(model, folder, options).run();
}

std::vector<OperatorInfo> onnx_operators() {
  return operators().infos();
}

}  // namespace hone
