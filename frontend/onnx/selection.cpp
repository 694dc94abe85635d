// Lowers the ONNX operators that sort and search.
#include "frontend/ops/selection.h"

#include <cmath>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone {
namespace {

Value as_i64(const Value& x) {
  return ops::converted(x, DType::I64);
}

Expr only_size(const Value& x) {
  return ops::reshape(x, {}).sizes()[0];
}

// Its results are always sorted, which `sorted=0` allows.
Results top_k(OnnxNode& node) {
  node.ignore("sorted");
  const Value x = node.input(0);
  const int dim = x.dim(node.integer("axis", -1));
  const Value places =
      ops::top_places(x, dim, node.opset() < 10 ? Expr(node.integer("k")) : only_size(node.input(1)),
                      node.flag("largest", true));
  return std::vector{ops::gather_elements(x, places, dim), as_i64(places)};
}

// Without an axis, these two work on all elements in a row.
std::pair<Value, int> along_axis(OnnxNode& node) {
  const Value x = node.input(0);
  return node.has("axis") ? std::pair(x, x.dim(node.integer("axis")))
                          : std::pair(ops::reshape_to(x, std::vector<Expr>{-1}), 0);
}

Value compress(OnnxNode& node) {
  const auto [x, dim] = along_axis(node);
  const Value flags = node.input(1);
  require(flags.rank() == 1, "its condition must have one dimension");
  return ops::gather(
      x, ops::places_of(ops::slice_between(ops::converted(flags, DType::Bool), 0, 0, x.extent(dim).size())),
      dim);
}

Results unique(OnnxNode& node) {
  const auto [x, dim] = along_axis(node);
  Shape order = ops::dims_from(x, 0);
  std::rotate(order.begin(), order.begin() + dim, order.begin() + dim + 1);
  const auto [firsts, numbers, counts] =
      ops::distinct_slices(ops::transpose(x, order), node.flag("sorted", true));
  return std::vector{ops::gather(x, firsts, dim), as_i64(firsts), as_i64(numbers), as_i64(counts)};
}

// Gives a row of the batch, the class and the box for each that is kept.
Value non_max_suppression(OnnxNode& node) {
  GraphBuilder& graph = node.graph();
  Value boxes = node.input(0);
  require(boxes.rank() == 3 && boxes.shape[2] == 4, "its boxes must be [batch, n, 4]");
  if (node.flag("center_point_box")) {
    boxes = graph.compute(boxes.shape, [&, centred = boxes](const Indices& at) {
      const Expr half = centred[{at[0], at[1], at[2] % 2 + 2}] / 2;
      return centred[{at[0], at[1], at[2] % 2}] + select(at[2] < 2, -half, half);
    });
  }
  Value scores = node.input(1);
  if (const std::optional<Value> least = node.optional_input(4))
    scores = ops::zip(scores, ops::reshape(*least, {}), [](const Expr& score, const Expr& bar) {
      return select(score > bar, score, -INFINITY);
    });
  const Value kept = ops::suppress(boxes, scores, node.optional_input(3).value_or(graph.reals({}, {0})),
                                   node.optional_input(2) ? only_size(node.input(2)) : 0);
  const Value places = ops::non_zero(ops::map(kept, [](const Expr& box) { return box >= 0; }));
  const Value rows = ops::transpose(places, {1, 0});
  if (rows.elements() == 0) return as_i64(rows);
  return as_i64(
      ops::concatenate({ops::slice(rows, 1, 0, 2), ops::unsqueeze(ops::gather_nd(kept, rows, 0), {1})}, 1));
}

}  // namespace

void add_selection(OnnxOperators& table) {
  table.begin_family("Sorting and searching");
  table.add("TopK", top_k);
  table.add("NonZero", [](OnnxNode& node) { return as_i64(ops::non_zero(node.input(0))); });
  table.add("Compress", compress);
  table.add("Unique", unique);
  table.add("NonMaxSuppression", non_max_suppression);
}

}  // namespace hone
