// Lowers the ONNX operators that make constants and report shapes. Shapes are static, so Shape and Size give
// constants, and the arithmetic that a model does on them folds away.
#include "frontend/ops/generators.h"

#include <algorithm>

#include "frontend/onnx/node.h"
#include "frontend/ops/movement.h"
#include "ir/limits.h"

namespace hone {
namespace {

Value constant(OnnxNode& node) {
  GraphBuilder& graph = node.graph();
  if (node.has("value_int")) return graph.integers({}, {node.integer("value_int")});
  if (node.has("value_float")) return graph.reals({}, {static_cast<float>(node.real("value_float"))});
  if (node.has("value_ints"))
    return graph.integers({std::ssize(node.integers("value_ints"))}, node.integers("value_ints"));
  if (node.has("value_floats"))
    return graph.reals({std::ssize(node.reals("value_floats"))}, node.reals("value_floats"));
  require(node.has("value"), "only dense constants of numbers are supported");
  return node.tensor("value");
}

Value shape_of(OnnxNode& node) {
  const Value x = node.input(0);
  return ops::slice(node.graph().integers({x.rank()}, x.shape), 0, node.integer("start", 0),
                    node.integer("end", x.rank()));
}

Value constant_of_shape(OnnxNode& node) {
  const Value value =
      node.has("value") ? ops::reshape(node.tensor("value"), {}) : node.graph().reals({}, {0});
  const Shape shape = node.input(0).integers("its input 'shape'");
  return std::ranges::count(shape, 0) > 0 ? node.graph().constant(value.dtype, shape, {})
                                          : ops::expand(value, shape);
}

Value range(OnnxNode& node) {
  node.ignore("stash_type");  // It concerns 16-bit floats only.
  return ops::range(node.input(0), node.input(1), node.input(2));
}

Value one_hot(OnnxNode& node) {
  const Value values = node.input(2);
  require(values.shape == Shape{2}, "it takes two values");
  return ops::one_hot(node.input(0), node.input(1).integer("its depth"), node.integer("axis", -1),
                      values[{1}], values[{0}], node.opset() >= 11);
}

Value eye_like(OnnxNode& node) {
  const Value x = node.input(0);
  require(x.rank() == 2, "it takes a matrix");
  const DType dtype = node.has("dtype") ? dtype_from_onnx(node.integer("dtype")) : x.dtype;
  const int64_t diagonal = std::clamp(node.integer("k", 0), -kMaxElements, kMaxElements);
  return node.graph().compute(x.shape,
                              [&](const Indices& at) { return cast(dtype, equal(at[1] - at[0], diagonal)); });
}

}  // namespace

void add_generators(OnnxOperators& table) {
  table.begin_family("Constants and shapes");
  table.add("Constant", constant);
  table.add("ConstantOfShape", constant_of_shape);
  table.add("Shape", shape_of);
  table.add("Size", [](OnnxNode& node) { return node.graph().integers({}, {node.input(0).elements()}); });
  table.add("Range", range);
  table.add("OneHot", one_hot);
  table.add("EyeLike", eye_like);
}

}  // namespace hone
