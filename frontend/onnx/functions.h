// Inlines model-local functions, so that the importer sees only plain operators.
#pragma once

#include <functional>

namespace onnx {
class ModelProto;
class NodeProto;
}  // namespace onnx

namespace hone {

// Replaces each call of one of the model's own functions by that function's nodes, also in branches and in
// other functions. A call for which `is_built_in` holds stays. Throws InputError.
void inline_functions(onnx::ModelProto& model,
                      const std::function<bool(const onnx::NodeProto&)>& is_built_in);

}  // namespace hone
