// Lowers the nodes of one ONNX graph: the model's own, or one use of a branch or a loop's body. Private to
// the importer.
#pragma once

#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "frontend/onnx/qdq.h"
#include "frontend/onnx/tensors.h"

namespace onnx {
class GraphProto;
class NodeProto;
}  // namespace onnx

namespace hone {

// What a name stands for. A sequence is a list whose length is known when compiling.
struct OnnxValue {
  enum class Kind : uint8_t { Tensor, Sequence, Nothing };
  std::vector<Value> tensors;
  Kind kind = Kind::Tensor;
  int64_t type = 0;                  // Of its elements as the file has them, if that is known; see types.h.
  std::optional<Value> double_bits;  // See doubles.h.

  // Throws InputError if it is of another kind.
  const Value& tensor() const;
  const std::vector<Value>& sequence() const;
};

// What all scopes of a model share. A body may be lowered more than once.
struct OnnxFile {
  GraphBuilder& graph;
  std::filesystem::path folder;
  int opset = 0;
  bool has_chosen_precision = false;
  std::map<const onnx::TensorProto*, OnnxValue> initializers;
  std::map<const onnx::NodeProto*, int> layer_numbers;
  int64_t nodes_lowered = 0;
};

Layer layer_of(const onnx::NodeProto& node);
bool is_supported(const onnx::NodeProto& node);

// A node's inputs, and the names that its subgraphs take from around them.
std::vector<std::string> names_read_by(const onnx::NodeProto& node);

// An initializer becomes a constant when it is first read, and gives up its data. The shapes of all stages
// follow from those of the inputs; the file's value_info is not used.
class OnnxScope {
 public:
  // Throws InputError if a node that the outputs need has an unknown operator. `graph` may be the outer
  // scope's.
  OnnxScope(OnnxFile& file, GraphBuilder& graph, const onnx::GraphProto& proto, OnnxScope* outer);

  bool is_initializer(const std::string& name) const { return initializers_.contains(name); }
  bool is_needed(const std::string& name) const { return needed_.contains(name); }

  // Lowers the nodes that the outputs need. `inputs` are those that have no initializer.
  std::vector<OnnxValue> lower(const std::vector<OnnxValue>& inputs);

  // For the nodes' lowerings.
  OnnxFile& file() const { return file_; }
  GraphBuilder& graph() const { return graph_; }
  const TensorReader& tensors() const { return tensors_; }
  QdqFolder& qdq() { return outer_ != nullptr && &outer_->graph_ == &graph_ ? outer_->qdq() : qdq_; }
  OnnxValue value_of(const std::string& name);
  void define(const std::string& name, OnnxValue value);

 private:
  void order_needed_nodes();
  void lower(const onnx::NodeProto& node);
  bool fold_doubles(const onnx::NodeProto& node, const std::vector<std::optional<OnnxValue>>& inputs);

  OnnxFile& file_;
  GraphBuilder& graph_;
  const onnx::GraphProto& proto_;
  OnnxScope* outer_;
  TensorReader tensors_;
  QdqFolder qdq_;
  std::unordered_map<std::string, const onnx::TensorProto*> initializers_;
  std::unordered_map<std::string, int> producers_;
  std::unordered_set<std::string> needed_;
  std::vector<int> order_;
  std::unordered_map<std::string, OnnxValue> values_;
};

}  // namespace hone
