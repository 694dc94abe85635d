#include "frontend/ops/attention.h"

#include <cmath>

#include "frontend/ops/control.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone::ops {
namespace {

// Within, the queries' heads are [heads of the keys, those that share one], so tensors have five dimensions.
constexpr int kQueryDim = 3;
constexpr int kKeyDim = 4;

// Short blocks waste less on keys that are not in use, and long ones less on rescaling.
constexpr int64_t kUsualKeysInBlock = 128;
constexpr int64_t kKeysInBlockOfCache = 32;

// A divisor of the capacity near the wanted size, which spares padding; or else that size.
int64_t keys_in_block(int64_t capacity, int64_t wanted) {
  for (int64_t size = std::min(wanted, capacity); 2 * size > wanted || size == capacity; --size) {
    if (capacity % size == 0) return size;
  }
  return wanted;
}

Value grouped(const Value& x, int64_t groups) {
  const int64_t heads = x.shape[1];
  return reshape(
      x, {x.shape[0], heads == 1 ? 1 : groups, heads == 1 ? 1 : heads / groups, x.shape[2], x.shape[3]});
}

Value ungrouped(const Value& x) {
  return reshape(x, {x.shape[0], -1, x.shape[kQueryDim], x.shape[kKeyDim]});
}

// Checks the shapes, and gives all tensors five dimensions and the queries their scale.
Attention prepared(Attention a) {
  require(a.queries.rank() == 4 && a.keys.rank() == 4 && a.values.rank() == 4 && a.keys.elements() > 0 &&
              a.queries.shape[1] % a.keys.shape[1] == 0 && a.keys.shape[1] == a.values.shape[1] &&
              a.queries.shape[3] == a.keys.shape[3] && a.queries.shape[0] == a.keys.shape[0] &&
              a.keys.shape[0] == a.values.shape[0],
          "queries of [{}], keys of [{}] and values of [{}] do not fit each other",
          fmt::join(a.queries.shape, ", "), fmt::join(a.keys.shape, ", "), fmt::join(a.values.shape, ", "));
  GraphBuilder& graph = *a.keys.graph;
  const int64_t groups = a.keys.shape[1];
  const Extent keys = agreed(graph, a.keys.extent(2), a.values.extent(2));
  if (a.bias) {
    require(a.bias->rank() <= 4, "its mask has over 4 dimensions");
    while (a.bias->rank() < 4) a.bias = unsqueeze(*a.bias, {0});
    a.bias = grouped(expand_to(*a.bias, {keys.size()}), groups);
    a.bias = resized(*a.bias, kKeyDim, keys);
  }
  const double scale = a.scale.value_or(1 / std::sqrt(a.queries.shape[3]));
  a.queries = grouped(map(a.queries, [&](const Expr& x) { return x * scale; }), groups);
  a.keys = unsqueeze(resized(a.keys, 2, keys), {2});
  // Values that no query sees get the weight 0, which would not undo a NaN.
  a.values =
      unsqueeze(resized(graph.is_history(a.values) ? a.values : masked(a.values, {2}, 0), 2, keys), {2});
  return a;
}

Value products_of(const Value& queries, const Value& keys) {
  return matmul(queries, transpose(keys, {0, 1, 2, 4, 3}));
}

Value capped(const Value& scores, double cap) {
  return cap <= 0 ? scores
                  : map(scores, [&](const Expr& x) { return apply(Op::Tanh, {x * (1 / cap)}) * cap; });
}

// Scores of the keys from `first_key` on, with their bias, and -infinity for those that are not seen.
Value biased(const Attention& a, const Value& products, const std::optional<Value>& bias,
             const Expr& first_key, const Extent& keys) {
  GraphBuilder& graph = *products.graph;
  const Value scores = bias ? zip(products, *bias, Op::Add) : products;
  const auto of_batch = [&](const std::optional<Value>& numbers, const Expr& otherwise) {
    return numbers ? broadcast_at(graph.capture(*numbers), {axis(0)}) : otherwise;
  };
  const Expr key = first_key + axis(kKeyDim);
  const Expr own = of_batch(a.first_place, 0) + axis(kQueryDim);
  Expr is_seen = key < graph.capture(keys).size() && key < of_batch(a.lengths, keys.capacity);
  if (a.sees_before >= 0) is_seen = is_seen && own - key <= std::min<int64_t>(a.sees_before, INT32_MAX);
  if (a.sees_after >= 0) is_seen = is_seen && key - own <= std::min<int64_t>(a.sees_after, INT32_MAX);
  return graph.compute(scores.shape,
                       [&](const Indices& at) { return select(is_seen, scores[at], -INFINITY); });
}

// exp(x - most), which is 0 where both are -infinity.
Value exponentials(const Value& x, const Value& most) {
  return zip(x, most, [](const Expr& value, const Expr& top) {
    return apply(Op::Exp, {value - max(top, std::numeric_limits<float>::lowest())});
  });
}

Value divided(const Value& x, const Value& total) {
  return zip(x, total, [](const Expr& value, const Expr& sum) { return value / max(sum, 1); });
}

// Dimension `dim` cut into blocks, whose number becomes the first dimension.
Value in_blocks(const Value& x, int dim, int64_t size) {
  const Value whole = resized(x, dim, {round_up(x.shape[dim], size)});
  Shape shape = whole.shape;
  shape[dim] = size;
  shape.insert(shape.begin() + dim, whole.shape[dim] / size);
  Shape order = dims_from(x, 0);
  order.push_back(x.rank());
  std::rotate(order.begin(), order.begin() + dim, order.begin() + dim + 1);
  return transpose(reshape(whole, shape), order);
}

}  // namespace

Value split_heads(const Value& x, int64_t heads) {
  require(x.rank() == 3 && heads > 0 && x.shape[2] % heads == 0, "[{}] does not split into {} heads",
          fmt::join(x.shape, ", "), heads);
  return transpose(reshape(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}), {0, 2, 1, 3});
}

Value join_heads(const Value& x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

// The online softmax of Milakov and Gimelshein. Each query carries its greatest score so far, and the sums of
// its exponentials and weighted values relative to that. A block that raises the greatest scales both sums
// down.
Value attend(const Attention& attention) {
  const Attention a = prepared(attention);
  GraphBuilder& graph = *a.keys.graph;
  const Extent keys = a.keys.extent(kQueryDim);
  const int64_t size =
      keys_in_block(keys.capacity, keys.count || a.lengths ? kKeysInBlockOfCache : kUsualKeysInBlock);
  const Expr in_use =
      a.lengths ? clamp(reshape(reduce(Reduce::Max, *a.lengths, {0}), {})[{}], 0, keys.size()) : keys.size();
  Loop blocks{.turns = size == keys.capacity
                           ? Extent{1}
                           : graph.extent_of((in_use + (size - 1)) / size, ceil_div(keys.capacity, size)),
              .scanned = {in_blocks(a.keys, kQueryDim, size), in_blocks(a.values, kQueryDim, size)}};
  if (a.bias) blocks.scanned.push_back(in_blocks(*a.bias, kKeyDim, size));
  for (const auto& [width, start] : {std::pair(int64_t{1}, -INFINITY), std::pair(int64_t{1}, 0.F),
                                     std::pair(a.values.shape.back(), 0.F)}) {
    Extents extents = a.queries.extents();
    extents.back() = {width};
    blocks.carried.push_back(
        graph.with_extents(expand(graph.reals({}, {start}), capacities_of(extents)), extents));
  }
  const Outcome sums = loop(graph, blocks, [&](const Turn& turn) {
    const Value products = capped(products_of(turn.body.capture(a.queries), turn.slices[0]), a.soft_cap);
    const Value scores = biased(a, products, a.bias ? std::optional(turn.slices[2]) : std::nullopt,
                                turn.number[{}] * size, keys);
    const bool is_only_turn = turn.number.is_constant();
    const Value own_most = reduce(Reduce::Max, scores, {kKeyDim});
    const Value most = is_only_turn ? own_most : zip(own_most, turn.carried[0], Op::Max);
    const Value weights = exponentials(scores, most);
    std::vector<Value> next{most, reduce(Reduce::Sum, weights, {kKeyDim}), matmul(weights, turn.slices[1])};
    const Value decay = exponentials(turn.carried[0], most);
    for (size_t k = 1; k < next.size() && !is_only_turn; ++k)
      next[k] = zip(next[k], zip(turn.carried[k], decay, Op::Mul), Op::Add);
    return Outcome{.carried = next};
  });
  return ungrouped(divided(sums.carried[2], sums.carried[1]));
}

Value scores_of(const Attention& attention, Scores which) {
  const Attention a = prepared(attention);
  Value scores = products_of(a.queries, a.keys);
  if (which >= Scores::Capped) scores = capped(scores, a.soft_cap);
  if (which >= Scores::Biased) scores = biased(a, scores, a.bias, 0, a.keys.extent(kQueryDim));
  if (which == Scores::Weights) {
    const Value weights = exponentials(scores, reduce(Reduce::Max, scores, {kKeyDim}));
    scores = divided(weights, reduce(Reduce::Sum, weights, {kKeyDim}));
  }
  return ungrouped(scores);
}

// The members of a pair get a dimension of their own, so that both are read at plain strides.
Value rotate(const Value& x, const Value& cosines, const Value& sines, bool is_interleaved) {
  require(x.rank() == 4 && cosines.rank() == 3 && sines.shape == cosines.shape &&
              2 * cosines.shape[2] <= x.shape[3],
          "its cosines of [{}] do not fit heads of [{}]", fmt::join(cosines.shape, ", "),
          fmt::join(x.shape, ", "));
  const int64_t pairs = cosines.shape[2];
  const int member = is_interleaved ? 4 : 3;
  Shape shape{x.shape[0], x.shape[1], x.shape[2], pairs, pairs};
  shape[member] = 2;
  const std::vector<Value> in = aligned({reshape(slice(x, 3, 0, 2 * pairs), shape),
                                         unsqueeze(cosines, {1, member}), unsqueeze(sines, {1, member})});
  const Value turned = x.graph->compute(in[0].shape, [&](const Indices& at) {
    Indices other = at;
    other[member] = 1 - at[member];
    const Expr across = in[0][other] * broadcast_at(in[2], at);
    return in[0][at] * broadcast_at(in[1], at) + select(at[member] < 1, -across, across);
  });
  return concatenate({reshape(turned, {turned.shape[0], turned.shape[1], turned.shape[2], 2 * pairs}),
                      slice(x, 3, 2 * pairs, x.shape[3])},
                     3);
}

Value rms_normalized(const Value& x, const Shape& dims, double epsilon) {
  const Value inverse = map(mean(zip(x, x, Op::Mul), dims),
                            [&](const Expr& square) { return 1 / apply(Op::Sqrt, {square + epsilon}); });
  return zip(x, inverse, Op::Mul);
}

}  // namespace hone::ops
