// Lowers ONNX's normalisations and softmaxes to reductions and elementwise stages.
#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone {
namespace {

constexpr double kUsualEpsilon = 1e-5;

Value square_root(const Value& x, double added = 0) {
  return ops::map(x, [&](const Expr& value) { return apply(Op::Sqrt, {value + added}); });
}

Value per_channel(const Value& vector, const Value& x) {
  return ops::along(vector, 1, x.rank());
}

Value scaled_and_shifted(const Value& x, const Value& scale, const std::optional<Value>& shift) {
  const Value scaled = ops::zip(x, scale, Op::Mul);
  return shift ? ops::zip(scaled, *shift, Op::Add) : scaled;
}

void require_float_stash(OnnxNode& node) {
  require(node.integer("stash_type", 1) == 1, "only a stash_type of float32 is supported");
}

// The inputs are x, gamma, beta, mean and variance. It becomes x * scale + shift, with
// scale = gamma / sqrt(variance + epsilon) and shift = beta - mean * scale. That is the form that
// passes/fold_scales.h takes into a convolution before it.
Value batch_normalization(OnnxNode& node) {
  node.ignore("momentum");
  node.ignore("is_test");
  require(!node.flag("training_mode"), "training mode is not supported; export the model for inference");
  const Value x = node.input(0);
  const Value scale =
      ops::zip(node.input(1), square_root(node.input(4), node.real("epsilon", kUsualEpsilon)), Op::Div);
  const Value shift = ops::zip(node.input(2), ops::zip(node.input(3), scale, Op::Mul), Op::Sub);
  if ((!node.flag("spatial", true) && scale.rank() > 1) || x.rank() == 1)
    return scaled_and_shifted(x, scale, shift);
  return scaled_and_shifted(x, per_channel(scale, x), per_channel(shift, x));
}

Value instance_normalization(OnnxNode& node) {
  const Value x = node.input(0);
  return scaled_and_shifted(
      ops::standardize(x, ops::dims_from(x, 2), node.real("epsilon", kUsualEpsilon)).result,
      per_channel(node.input(1), x), per_channel(node.input(2), x));
}

// Splits the channels into [groups, channels of a group], and standardizes each group over those and space.
Value group_normalization(OnnxNode& node) {
  require_float_stash(node);
  const Value x = node.input(0);
  const int64_t groups = node.integer("num_groups");
  require(groups >= 1 && x.shape[x.dim(1)] % groups == 0, "its channels do not make {} groups", groups);
  Shape shape = x.shape;
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  const Value grouped = ops::reshape(x, shape);
  const Value standard =
      ops::standardize(grouped, ops::dims_from(grouped, 2), node.real("epsilon", kUsualEpsilon)).result;
  // Until opset 21 the scale and the bias were those of a group.
  const Value affected = node.opset() < 21 ? standard : ops::reshape(standard, x.shape);
  return ops::reshape(scaled_and_shifted(affected, per_channel(node.input(1), affected),
                                         per_channel(node.input(2), affected)),
                      x.shape);
}

Results layer_normalization(OnnxNode& node) {
  require_float_stash(node);
  const Value x = node.input(0);
  const auto [standard, mean, inverse] = ops::standardize(
      x, ops::dims_from(x, x.dim(node.integer("axis", -1))), node.real("epsilon", kUsualEpsilon));
  return std::vector{scaled_and_shifted(standard, node.input(1), node.optional_input(2)), mean, inverse};
}

Value rms_normalization(OnnxNode& node) {
  require_float_stash(node);
  const Value x = node.input(0);
  const Value mean_square =
      ops::mean(ops::zip(x, x, Op::Mul), ops::dims_from(x, x.dim(node.integer("axis", -1))));
  return ops::zip(ops::zip(x, square_root(mean_square, node.real("epsilon", kUsualEpsilon)), Op::Div),
                  node.input(1), Op::Mul);
}

Value lp_normalization(OnnxNode& node) {
  const Value x = node.input(0);
  const Shape dims{node.integer("axis", -1)};
  const int64_t p = node.integer("p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2");
  const Value norm = p == 2 ? square_root(ops::sum_of_squares(x, dims))
                            : ops::reduce(Reduce::Sum, ops::map(x, Op::Abs), dims);
  return ops::zip(
      x, norm, [](const Expr& value, const Expr& size) { return select(equal(size, 0), 0, value / size); });
}

Value mean_variance_normalization(OnnxNode& node) {
  const Value x = node.input(0);
  Shape dims = node.integers("axes", Shape{0, 2, 3});
  if (dims.empty()) dims = ops::dims_from(x, 0);
  const Value centred = ops::zip(x, ops::mean(x, dims), Op::Sub);
  return ops::zip(centred, square_root(ops::mean(ops::zip(centred, centred, Op::Mul), dims)),
                  [&](const Expr& value, const Expr& deviation) {
                    return value / (deviation + node.real("epsilon", 1e-9));
                  });
}

Value local_response(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t size = std::max<int64_t>(node.integer("size"), -1);
  return ops::local_response(x, x.dim(1), floor_div(size - 1, 2), size / 2, node.real("bias", 1),
                             node.real("alpha", 1e-4) / static_cast<double>(size),
                             static_cast<float>(node.real("beta", 0.75)));
}

// Before opset 13, all dimensions from the axis on count as one.
Shape softmax_dims(OnnxNode& node) {
  const Value x = node.input(0);
  return node.opset() < 13 ? ops::dims_from(x, x.dim(node.integer("axis", 1)))
                           : Shape{x.dim(node.integer("axis", -1))};
}

Value hardmax(OnnxNode& node) {
  const Value x = node.input(0);
  const Shape dims = softmax_dims(node);
  const auto dim = static_cast<int>(dims[0]);
  Shape joined = x.shape;
  joined.erase(joined.begin() + dim + 1, joined.begin() + dim + std::ssize(dims));
  joined[dim] = -1;
  const Value rows = ops::reshape(x, joined);
  const Value first = ops::index_of(Reduce::Max, rows, dim, false);
  const auto marks = [&](const Indices& at) {
    return cast(x.dtype, equal(ops::broadcast_at(first, at), at[dim]));
  };
  return ops::reshape(node.graph().compute(rows.shape, marks), x.shape);
}

}  // namespace

void add_normalizations(OnnxOperators& table) {
  table.begin_family("Normalisation");
  table.add("BatchNormalization", batch_normalization, "inference only");
  table.add("InstanceNormalization", instance_normalization);
  table.add("GroupNormalization", group_normalization);
  table.add("LayerNormalization", layer_normalization);
  table.add("RMSNormalization", rms_normalization);
  table.add("LpNormalization", lp_normalization);
  table.add("MeanVarianceNormalization", mean_variance_normalization);
  table.add("LRN", local_response);
  table.add("Softmax", [](OnnxNode& node) { return ops::softmax(node.input(0), softmax_dims(node)); });
  table.add("LogSoftmax", [](OnnxNode& node) { return ops::log_softmax(node.input(0), softmax_dims(node)); });
  table.add("Hardmax", hardmax);
}

}  // namespace hone
