// --from and --to for an ONNX graph.
#pragma once

#include "frontend/model_file.h"

namespace onnx {
class GraphProto;
}  // namespace onnx

namespace hone {

// Makes the tensors of --to the graph's outputs, and those of --from inputs, ahead of the old ones. Such an
// input has the type and shape that `known` or the file states for it; otherwise it is float32 of any shape.
// Throws InputError for a name that the graph lacks.
void cut_graph(onnx::GraphProto& graph, const ModelFlags& flags, const std::vector<Tensor>& known);

}  // namespace hone
