#pragma once

#include <filesystem>

#include "frontend/graph_builder.h"

namespace onnx {
class TensorProto;
}  // namespace onnx

namespace hone {

// Makes constants of ONNX tensors. Those of other float types become float32.
class TensorReader {
 public:
  // External data must lie in or below `folder`.
  TensorReader(GraphBuilder& graph, std::filesystem::path folder)
      : graph_(graph), folder_(std::move(folder)) {}

  GraphBuilder& graph() const { return graph_; }
  Value read(const onnx::TensorProto& tensor) const;

 private:
  std::string external_bytes(const onnx::TensorProto& tensor, int64_t count) const;

  GraphBuilder& graph_;
  std::filesystem::path folder_;
};

}  // namespace hone
