// Lowers the attention operators of ONNX and of ONNX Runtime.
#include "frontend/ops/attention.h"

#include <cmath>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/scatter.h"
#include "ir/limits.h"

namespace hone {
namespace {

// What ONNX Runtime adds to the score of a key that is masked out.
constexpr double kUsualMaskValue = -10000;

Value as_places(const Value& x) {
  return ops::map(ops::reshape(x, {-1}), [](const Expr& place) {
    return cast(DType::I32, clamp(cast(DType::I64, place), -kMaxElements, kMaxElements));
  });
}

Value one_place(GraphBuilder& graph, const Expr& place) {
  return graph.compute({1}, [&](const Indices&) { return place; });
}

Value with_heads(const Value& x, OnnxNode& node, const std::string& heads) {
  node.ignore(heads);
  return x.rank() == 3 ? ops::split_heads(x, node.integer(heads)) : x;
}

std::optional<double> scale_of(OnnxNode& node) {
  return node.real("scale", 0) != 0 ? std::optional(node.real("scale")) : std::nullopt;
}

// Puts the earlier keys and values, if there are any, before the new ones.
void add_past(ops::Attention& attention, const std::optional<Value>& keys,
              const std::optional<Value>& values) {
  require(keys.has_value() == values.has_value(), "it needs both past keys and past values");
  if (!keys || !values) return;
  attention.first_place = one_place(*keys->graph, keys->extent(keys->dim(2)).size());
  attention.keys = ops::concatenate({*keys, attention.keys}, 2);
  attention.values = ops::concatenate({*values, attention.values}, 2);
}

void add_bias(ops::Attention& attention, const std::optional<Value>& bias) {
  if (bias) attention.bias = attention.bias ? ops::zip(*attention.bias, *bias, Op::Add) : *bias;
}

std::vector<Value> attention(OnnxNode& node) {
  node.ignore("softmax_precision");
  ops::Attention a{with_heads(node.input(0), node, "q_num_heads"),
                   with_heads(node.input(1), node, "kv_num_heads"),
                   with_heads(node.input(2), node, "kv_num_heads"), scale_of(node), node.real("softcap", 0)};
  add_past(a, node.optional_input(4), node.optional_input(5));
  if (std::optional<Value> mask = node.optional_input(3)) {
    const Value bias = ops::map(*mask, [](const Expr& x) {
      return x.dtype() == DType::Bool ? select(x, 0.0, -INFINITY) : cast(DType::F32, x);
    });
    std::vector<Expr> after(bias.rank(), 0);
    after[bias.dim(-1)] = a.keys.extent(a.keys.dim(2)).size() - bias.extent(bias.dim(-1)).size();
    a.bias = ops::pad_by(bias, std::vector<Expr>(bias.rank(), 0), after, -INFINITY);
  }
  if (const std::optional<Value> lengths = node.optional_input(6)) {
    a.lengths = as_places(*lengths);
    if (!a.first_place)
      a.first_place = ops::map(
          *a.lengths, [&](const Expr& length) { return length - a.queries.extent(a.queries.dim(2)).size(); });
  }
  a.sees_before = node.integer("left_window_size", -1);
  a.sees_after = node.integer("right_window_size", -1);
  if (node.flag("is_causal")) a.sees_after = 0;
  const int64_t mode = node.integer("qk_matmul_output_mode", 0);
  require(mode >= 0 && mode <= static_cast<int>(ops::Scores::Weights),
          "its qk_matmul_output_mode {} is not supported", mode);

  const Value heads = ops::attend(a);
  std::vector<Value> results{node.input(0).rank() == 3 ? ops::join_heads(heads) : heads, a.keys, a.values};
  if (node.is_output_used(3)) results.push_back(ops::scores_of(a, static_cast<ops::Scores>(mode)));
  return results;
}

// Its subgraphs may do anything to the scores, so those are all in memory.
Value flex_attention(OnnxNode& node) {
  node.ignore("softmax_precision");
  const auto modified = [&](const std::string& name, const Value& x) {
    if (!node.has(name)) return x;
    const std::vector<OnnxValue> outputs =
        OnnxScope(node.scope().file(), node.graph(), node.subgraph(name), &node.scope()).lower({{{x}}});
    require(outputs.size() == 1 && outputs[0].tensor().shape == x.shape, "its {} must keep the shape", name);
    return outputs[0].tensor();
  };
  const Value values = node.input(2);
  const Value scores =
      ops::scores_of({node.input(0), node.input(1), values, scale_of(node)}, ops::Scores::Products);
  const Value weights = modified("prob_mod", ops::softmax(modified("score_mod", scores), {-1}));
  const Shape& shape = weights.shape;
  const Value sums = ops::matmul(ops::reshape(weights, {shape[0], values.shape[1], -1, shape[2], shape[3]}),
                                 ops::unsqueeze(values, {2}));
  return ops::reshape(sums, {shape[0], shape[1], shape[2], -1});
}

// `places` is [batch or 1, sequence], of rows in the tables; without it, those have that shape themselves.
Value rotated(const Value& x, const Value& cosines, const Value& sines, const std::optional<Value>& places,
              int64_t width, bool is_interleaved) {
  const auto angles = [&](const Value& table) {
    const Value all = places ? ops::gather(table, *places, table.dim(0)) : table;
    return width > 0 ? ops::slice(all, all.dim(-1), 0, width / 2) : all;
  };
  return ops::rotate(x, angles(cosines), angles(sines), is_interleaved);
}

// [batch or 1, sequence]: the places from `first` on.
Value places_from(const Value& first, const Extent& sequence) {
  return ops::resized(first.graph->compute({first.shape[0], sequence.capacity},
                                           [&](const Indices& at) { return first[{at[0]}] + at[1]; }),
                      1, sequence);
}

Value rotary_embedding(OnnxNode& node, bool is_runtimes) {
  const Value given = node.input(0);
  const Value cosines = node.input(is_runtimes ? 2 : 1);
  std::optional<Value> places = node.optional_input(is_runtimes ? 1 : 3);
  int64_t heads = node.integer("num_heads", 0);
  if (is_runtimes && heads == 0 && cosines.elements() > 0)
    heads = given.shape[given.dim(-1)] / (2 * cosines.shape[cosines.dim(-1)]);
  require(!is_runtimes || (node.real("scale", 1) == 1 && !node.flag("is_packed_batching")),
          "a scale and packed batches are not supported");
  const Value x = given.rank() == 3 ? ops::split_heads(given, heads) : given;
  if (is_runtimes && places && places->rank() < 2)
    places = places_from(as_places(*places), x.extent(x.dim(2)));
  const Value turned = rotated(x, cosines, node.input(is_runtimes ? 3 : 2), places,
                               node.integer("rotary_embedding_dim", 0), node.flag("interleaved"));
  return given.rank() == 3 ? ops::join_heads(turned) : turned;
}

// ONNX Runtime's masks: for each of the batch the end of its keys, and perhaps then their starts; or zeros
// and ones.
Value bias_of_mask(OnnxNode& node, const Value& mask, const ops::Attention& a) {
  const double filter = node.real("mask_filter_value", kUsualMaskValue);
  if (mask.rank() > 1) {
    require(mask.rank() <= 3, "a mask of 4 dimensions is not supported");
    return ops::map(ops::unsqueeze(mask, mask.rank() == 2 ? Shape{1, 2} : Shape{1}),
                    [&](const Expr& x) { return select(cast(DType::I32, x) > 0, 0.0, filter); });
  }
  const int64_t batch = a.keys.shape[0];
  const Value ends = as_places(mask);
  require(ends.shape[0] == batch || ends.shape[0] == 2 * batch, "its mask does not fit its batch");
  const Extent keys = a.keys.extent(a.keys.dim(2));
  return ops::resized(
      node.graph().compute({batch, 1, 1, keys.capacity},
                           [&](const Indices& at) {
                             return select(at[3] < ends[{at[0]}] &&
                                               at[3] >= (ends.shape[0] > batch ? ends[{at[0] + batch}] : 0),
                                           0.0, filter);
                           }),
      3, keys);
}

void add_runtime_masks(OnnxNode& node, size_t mask, size_t bias, ops::Attention& a) {
  node.ignore("mask_filter_value");
  if (node.optional_input(mask)) add_bias(a, bias_of_mask(node, node.input(mask), a));
  add_bias(a, node.optional_input(bias));
  if (node.flag("unidirectional")) a.sees_after = 0;
}

// It holds the product that makes the queries, keys and values. Its past and present have the keys and the
// values along their first dimension.
std::vector<Value> attention_with_weights(OnnxNode& node) {
  require(!node.flag("do_rotary") && !node.flag("past_present_share_buffer"),
          "rotation and a shared buffer are not supported");
  node.ignore("rotary_embedding_dim");
  const Value weights = node.input(1);
  const Shape widths = node.integers("qkv_hidden_sizes", Shape(3, weights.shape[weights.dim(1)] / 3));
  require(widths.size() == 3, "it needs three hidden sizes");
  Value all = ops::matmul(node.input(0), weights);
  if (node.optional_input(2)) all = ops::zip(all, node.input(2), Op::Add);
  std::vector<Value> parts = ops::split(all, all.dim(2), widths);
  for (Value& part : parts) part = ops::split_heads(part, node.integer("num_heads"));
  ops::Attention a{parts[0], parts[1], parts[2], scale_of(node)};
  if (const std::optional<Value> past = node.optional_input(4)) {
    const std::vector<Value> halves = ops::split(*past, past->dim(0), {1, 1});
    add_past(a, ops::squeeze(halves[0], {0}), ops::squeeze(halves[1], {0}));
  }
  add_runtime_masks(node, 3, 5, a);
  std::vector<Value> results{ops::join_heads(ops::attend(a))};
  if (node.is_output_used(1))
    results.push_back(ops::concatenate({ops::unsqueeze(a.keys, {0}), ops::unsqueeze(a.values, {0})}, 0));
  return results;
}

// Keys and values that come with their heads split have their bias already.
std::vector<Value> multi_head_attention(OnnxNode& node) {
  std::vector<Value> parts{node.input(0), node.input(1), node.input(2)};
  require(parts[0].rank() == 3, "packed queries are not supported");
  int64_t start = 0;
  for (Value& part : parts) {
    if (part.rank() != 3) continue;
    const int64_t first = std::exchange(start, start + part.shape[2]);
    if (const std::optional<Value> bias = node.optional_input(3))
      part = ops::zip(part, ops::slice(*bias, bias->dim(0), first, start), Op::Add);
    part = ops::split_heads(part, node.integer("num_heads"));
  }
  ops::Attention a{parts[0], parts[1], parts[2], scale_of(node)};
  add_past(a, node.optional_input(6), node.optional_input(7));
  add_runtime_masks(node, 4, 5, a);
  return {ops::join_heads(ops::attend(a)), a.keys, a.values};
}

std::vector<Value> split_packed_heads(OnnxNode& node) {
  const int64_t heads = node.integer("num_heads");
  const int64_t groups = node.integer("kv_num_heads");
  require(std::max(heads, groups) <= kMaxElements, "it has too many heads");
  if (!node.optional_input(1))
    return ops::split(ops::split_heads(node.input(0), heads + 2 * groups), 1, {heads, groups, groups});
  return {ops::split_heads(node.input(0), heads), ops::split_heads(node.input(1), groups),
          ops::split_heads(node.input(2), groups)};
}

// The cache may be longer than what it holds: `lengths` say how much that is after this call. The new keys
// are its last, unless they are all there is, and then they start at 0 and may end in padding.
std::vector<Value> group_query_attention(OnnxNode& node) {
  GraphBuilder& graph = node.graph();
  require(node.integer("smooth_softmax", 0) <= 0 && node.integer("qk_output", 0) == 0,
          "a smooth softmax and qk_output are not supported");
  const std::vector<Value> parts = split_packed_heads(node);
  const Extent sequence = parts[0].extent(2);
  const Value lengths = ops::map(as_places(node.input(5)), [](const Expr& last) { return last + 1; });
  const Expr total = ops::reshape(node.input(6), {}).sizes()[0];
  const Value first = ops::map(lengths, [&](const Expr& length) { return max(length - sequence.size(), 0); });
  ops::Attention a{
      parts[0], parts[1], parts[2], scale_of(node), node.real("softcap", 0), node.optional_input(10),
      first,    lengths};
  const int64_t window = node.integer("local_window_size", -1);
  a.sees_before = window > 0 ? window - 1 : -1;
  a.sees_after = 0;
  const bool is_interleaved = node.flag("rotary_interleaved");
  for (const size_t table : {7, 8, 9}) node.optional_input(table);
  if (node.flag("do_rotary")) {
    const Value places = node.optional_input(9) ? node.input(9) : places_from(first, sequence);
    for (Value* each : {&a.queries, &a.keys})
      *each = rotated(*each, node.input(7), node.input(8), places, 0, is_interleaved);
  }
  for (const auto& [number, own] : {std::pair(3, &a.keys), std::pair(4, &a.values)}) {
    if (!node.optional_input(number)) continue;
    const Value past = node.input(number);
    const Extent held = past.extent(past.dim(2));
    const Expr size = max(total, held.size());
    const Extent present =
        graph.is_history(past) ? graph.extent_of(size, held.capacity) : graph.extent_of(size);
    const Value room = ops::resized(graph.is_history(past) ? past : ops::masked(past, {2}, 0), 2, present);
    *own = ops::overwritten(room, *own, 2,
                            [&](const Indices& at) { return ops::broadcast_at(first, {at[0]}) + at[2]; });
  }
  graph.check(ops::reshape(ops::reduce(Reduce::Max, lengths, {0}), {})[{}] <= a.keys.extent(2).size(),
              Fault::WrongSize, "its mask has more ones than there are keys");
  return {ops::join_heads(ops::attend(a)), a.keys, a.values};
}

}  // namespace

void add_attention(OnnxOperators& table) {
  table.begin_family("Attention");
  table.add("Attention", attention);
  table.add("ai.onnx.preview.FlexAttention", flex_attention);
  table.add("RotaryEmbedding", [](OnnxNode& node) { return rotary_embedding(node, false); });
  table.add("com.microsoft.RotaryEmbedding", [](OnnxNode& node) { return rotary_embedding(node, true); });
  table.add("com.microsoft.Attention", attention_with_weights, "no rotation or shared buffer");
  table.add("com.microsoft.MultiHeadAttention", multi_head_attention, "no packed inputs or beams");
  table.add("com.microsoft.GroupQueryAttention", group_query_attention, "no sinks or quantized cache");
}

}  // namespace hone
