// Lowers the ONNX operators that make constants and report shapes. The arithmetic that a model does on shapes
// folds away, wherever it does not depend on a count.
#include "frontend/ops/generators.h"

#include <algorithm>
#include <bit>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"

namespace hone {
namespace {

OnnxResults constant(OnnxNode& node) {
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
  return ops::slice(ops::shape_of(x), 0, node.integer("start", 0), node.integer("end", x.rank()));
}

Value constant_of_shape(OnnxNode& node) {
  const Value value =
      node.has("value") ? ops::reshape(node.tensor("value").tensor(), {}) : node.graph().reals({}, {0});
  if (!node.input(0).is_constant()) return ops::expand_to(value, node.input(0).sizes());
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
  return node.graph().with_extents(
      node.graph().compute(x.shape,
                           [&](const Indices& at) { return cast(dtype, equal(at[1] - at[0], diagonal)); }),
      x.extents());
}

// Without a seed, each node still has numbers of its own.
int64_t seed_of(OnnxNode& node) {
  return node.has("seed") ? std::bit_cast<int64_t>(node.real("seed"))
                          : static_cast<int64_t>(hash_of(node.output_name()).low);
}

Value random(OnnxNode& node, bool is_normal, bool is_like) {
  require(is_float(node.has("dtype") ? dtype_from_onnx(node.integer("dtype")) : DType::F32),
          "it gives only floats");
  Extents shape;
  for (const int64_t extent : is_like ? Shape() : node.integers("shape")) shape.push_back({extent});
  const Value unit = (is_normal ? ops::random_normal : ops::random_uniform)(
      node.graph(), is_like ? node.input(0).extents() : shape, seed_of(node));
  const double offset = node.real(is_normal ? "mean" : "low", 0);
  const double scale = is_normal ? node.real("scale", 1) : node.real("high", 1) - offset;
  return ops::map(unit, [&](const Expr& x) { return x * scale + offset; });
}

Value bernoulli(OnnxNode& node) {
  const Value chances = node.input(0);
  const Value hits =
      ops::zip(ops::random_uniform(node.graph(), chances.extents(), seed_of(node)), chances, Op::Less);
  return ops::converted(hits, node.has("dtype") ? dtype_from_onnx(node.integer("dtype")) : chances.dtype);
}

// The greatest of the logits, once each has noise of Gumbel's distribution, is a draw from their softmax.
Value multinomial(OnnxNode& node) {
  const Value logits = node.input(0);
  require(logits.rank() == 2, "it takes a matrix");
  const Value noise = ops::random_uniform(
      node.graph(), {logits.extent(0), {node.integer("sample_size", 1)}, logits.extent(1)}, seed_of(node));
  const Value noisy = ops::zip(ops::unsqueeze(logits, {1}), noise, [](const Expr& logit, const Expr& unit) {
    return logit - apply(Op::Log, {-apply(Op::Log, {unit})});
  });
  return ops::converted(ops::squeeze(ops::index_of(Reduce::Max, noisy, 2, false), {2}),
                        dtype_from_onnx(node.integer("dtype", onnx_type_of(DType::I32))));
}

}  // namespace

void add_generators(OnnxOperators& table) {
  table.begin_family("Constants and shapes");
  table.add("Constant", constant);
  table.add("ConstantOfShape", constant_of_shape);
  table.add("Shape", shape_of);
  table.add("Size", [](OnnxNode& node) {
    return ops::reshape(node.graph().list_of({ops::size_of(node.input(0).extents())}), {});
  });
  table.add("Range", range);
  table.add("OneHot", one_hot);
  table.add("EyeLike", eye_like);

  table.begin_family("Random numbers");
  for (const bool is_normal : {false, true}) {
    for (const bool is_like : {false, true})
      table.add(fmt::format("Random{}{}", is_normal ? "Normal" : "Uniform", is_like ? "Like" : ""),
                [=](OnnxNode& node) { return random(node, is_normal, is_like); });
  }
  table.add("Bernoulli", bernoulli);
  table.add("Multinomial", multinomial);
}

}  // namespace hone
