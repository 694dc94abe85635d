// Lowers what ONNX Runtime's optimisers fuse nodes into. Each is taken apart again, and Hone's own fusion
// decides.
#include "frontend/onnx/node.h"
#include "frontend/ops/attention.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/windows.h"

namespace hone {
namespace {

constexpr double kUsualEpsilon = 1e-12;

Value plus(const Value& x, const std::optional<Value>& more) {
  return more ? ops::zip(x, *more, Op::Add) : x;
}

Value layer_normalized(OnnxNode& node, const Value& x, size_t scale) {
  return plus(ops::zip(ops::standardize(x, {-1}, node.real("epsilon", kUsualEpsilon)).result,
                       node.input(scale), Op::Mul),
              node.optional_input(scale + 1));
}

// Outputs 1 and 2 are for training, and the last is the sum.
std::vector<Value> skip_normalization(OnnxNode& node, bool is_simplified) {
  require(!node.is_output_used(1) && !node.is_output_used(2), "its mean and deviation are not supported");
  const Value sum = plus(plus(node.input(0), node.input(1)), node.optional_input(is_simplified ? 3 : 4));
  const Value result = is_simplified
                           ? ops::zip(ops::rms_normalized(sum, {-1}, node.real("epsilon", kUsualEpsilon)),
                                      node.input(2), Op::Mul)
                           : layer_normalized(node, sum, 2);
  return {result, sum, sum, sum};
}

Value simplified_normalization(OnnxNode& node) {
  node.ignore("stash_type");
  const Value x = node.input(0);
  return ops::zip(
      ops::rms_normalized(x, ops::dims_from(x, x.dim(node.integer("axis", -1))), node.real("epsilon", 1e-5)),
      node.input(1), Op::Mul);
}

// The sum of the embeddings of a word, its place and its segment. It also gives how many words each mask has.
std::vector<Value> embedding_normalization(OnnxNode& node) {
  node.ignore("mask_index_type");
  const Value words = node.input(0);
  require(words.rank() == 2, "its words must be [batch, sequence]");
  const auto embedded = [&](size_t table, const Value& rows) {
    return ops::gather(node.input(table), rows, node.input(table).dim(0));
  };
  const Value places = node.optional_input(8) ? embedded(3, node.input(8))
                                              : ops::slice_between(node.input(3), node.input(3).dim(0), 0,
                                                                   words.extent(1).size());
  Value sum = plus(embedded(2, words), places);
  if (node.optional_input(1)) sum = plus(sum, embedded(4, node.input(1)));
  const Value mask = node.optional_input(7).value_or(ops::map(words, [](const Expr&) { return 0; }));
  const Value lengths = ops::reduce(
      Reduce::Sum, ops::map(mask, [](const Expr& x) { return cast(DType::I32, equal(x, 1)); }), {1});
  return {layer_normalized(node, sum, 5), ops::squeeze(lengths, {1}), sum};
}

Value fused_matmul(OnnxNode& node) {
  const auto operand = [&](size_t number, const std::string& letter) {
    const Value x = node.input(number);
    Shape order = ops::dims_from(x, 0);
    if (node.flag("transBatch" + letter) && x.rank() > 2)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (node.flag("trans" + letter) && x.rank() > 1) std::swap(order[x.dim(-2)], order[x.dim(-1)]);
    return ops::transpose(x, order);
  };
  const Value a = operand(0, "A");
  return ops::map(ops::matmul(a, operand(1, "B")), [&](const Expr& x) { return x * node.real("alpha", 1); });
}

Value activated(OnnxNode& node, const Value& x, std::vector<float> parameters) {
  parameters.resize(2);
  const std::string name = node.text("activation", "");
  return ops::map(x, [&, a = double{parameters[0]}, b = double{parameters[1]}](const Expr& value) {
    if (name.empty()) return value;
    if (name == "Relu") return ops::relu(value);
    if (name == "LeakyRelu") return ops::prelu(value, a);
    if (name == "Clip") return clamp(value, a, b);
    if (name == "HardSigmoid") return clamp(value * a + b, 0, 1);
    require(name == "Sigmoid" || name == "Tanh", "its activation '{}' is not supported", name);
    return apply(name == "Tanh" ? Op::Tanh : Op::Sigmoid, {value});
  });
}

Value as_standard(const std::string& op, OnnxNode& node) {
  return (*onnx_table().find(op))(node).values[0].tensor();
}

Value fused_conv(OnnxNode& node) {
  return activated(node, plus(as_standard("Conv", node), node.optional_input(3)),
                   node.has("activation_params") ? node.reals("activation_params") : std::vector<float>());
}

Value fused_gemm(OnnxNode& node) {
  return activated(node, as_standard("Gemm", node),
                   {static_cast<float>(node.real("activation_alpha", 0)),
                    static_cast<float>(node.real("activation_beta", 0))});
}

Value biased_gelu(OnnxNode& node, bool by_tanh) {
  return ops::map(plus(node.input(0), node.optional_input(1)),
                  [&](const Expr& x) { return ops::gelu(x, by_tanh); });
}

}  // namespace

void add_fused(OnnxOperators& table) {
  table.begin_family("ONNX Runtime's fused operators");
  table.add("SimplifiedLayerNormalization", simplified_normalization);
  table.add("com.microsoft.SkipLayerNormalization",
            [](OnnxNode& node) { return skip_normalization(node, false); });
  table.add("com.microsoft.SkipSimplifiedLayerNormalization",
            [](OnnxNode& node) { return skip_normalization(node, true); });
  table.add("com.microsoft.EmbedLayerNormalization", embedding_normalization);
  for (const char* name : {"com.microsoft.Gelu", "com.microsoft.BiasGelu"})
    table.add(name, [](OnnxNode& node) { return biased_gelu(node, false); });
  table.add("com.microsoft.FastGelu", [](OnnxNode& node) { return biased_gelu(node, true); });
  table.add("com.microsoft.QuickGelu", [](OnnxNode& node) {
    return ops::map(node.input(0),
                    [&](const Expr& x) { return x * apply(Op::Sigmoid, {x * node.real("alpha", 1.702)}); });
  });
  table.add("com.microsoft.FusedMatMul", fused_matmul);
  table.add("com.microsoft.FusedGemm", fused_gemm);
  table.add("com.microsoft.FusedConv", fused_conv);
}

}  // namespace hone
