#include "frontend/ops/selection.h"

#include <cmath>

#include "frontend/ops/control.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/scatter.h"

namespace hone::ops {
namespace {

Value with_dims_swapped(const Value& x, int a, int b) {
  Shape order = dims_from(x, 0);
  std::swap(order[a], order[b]);
  return transpose(x, order);
}

Value numbered(const Value& like) {
  return like.graph->with_extents(
      like.graph->compute({like.shape[0]}, [](const Indices& at) { return at[0]; }), {like.extent(0)});
}

Value rising_order(const Value& keys) {
  return top_places(keys, 0, keys.extent(0).size(), false);
}

// Sorts by one column after another, from the last. Each sort keeps the order of equals.
Value order_of_rows(const Value& rows) {
  GraphBuilder& graph = *rows.graph;
  const Value columns = slice(transpose(rows, {1, 0}), 0, -1, -rows.shape[1] - 1, -1);
  return loop(graph, {.turns = {rows.shape[1]}, .carried = {numbered(rows)}, .scanned = {columns}},
              [](const Turn& turn) {
                const Value order = turn.carried[0];
                return Outcome{.carried = {gather(order, rising_order(gather(turn.slices[0], order, 0)), 0)}};
              })
      .carried[0];
}

// For each place, the number of the last of the rising `starts` that is not after it, by bisection.
Value run_numbers(const Value& places, const Value& starts) {
  const Value whole = uncounted(starts);
  Value found = map(places, [](const Expr&) { return 0; });
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(starts.shape[0])); step > 0; step /= 2) {
    found = zip(found, places, [&](const Expr& run, const Expr& place) {
      const Expr later = run + step;
      return select(later < starts.extent(0).size() && whole[{clamp(later, 0, whole.shape[0] - 1)}] <= place,
                    later, run);
    });
  }
  return found;
}

}  // namespace

Value top_places(const Value& x, int dim, const Expr& k, bool takes_greatest) {
  GraphBuilder& graph = *x.graph;
  graph.check(graph.traced(k) >= 0 && graph.traced(k) <= x.extent(dim).size(), Fault::WrongSize,
              "it asks for more elements than there are, or for fewer than none");
  const Value numbers =
      with_dims_swapped(converted(x, is_float(x.dtype) ? x.dtype : DType::I64), dim, x.rank() - 1);
  const Value turned =
      takes_greatest ? numbers
                     : map(numbers, [](const Expr& key) { return is_float(key.dtype()) ? -key : -1 - key; });
  const Value keys = uncounted(masked(turned, {-1}, identity_of(Reduce::Max, turned.dtype)));
  Extents extents = numbers.extents();
  extents.back() = graph.extent_of(min(graph.traced(k), x.extent(dim).size()));
  const Shape shape = capacities_of(extents);
  if (element_count(shape) == 0)
    return with_dims_swapped(graph.constant(DType::I32, shape, {}), dim, x.rank() - 1);
  const Value rows = reshape(keys, {-1, x.shape[dim]});
  const Value places = graph.call({.routine = {Routine::Rank}}, {rows},
                                  {{.dtype = DType::I32, .shape = {rows.shape[0], shape.back()}}})[0];
  return with_dims_swapped(graph.with_extents(reshape(places, shape), extents), dim, x.rank() - 1);
}

Value places_of(const Value& flags) {
  GraphBuilder& graph = *flags.graph;
  if (flags.elements() == 0) return graph.constant(DType::I32, {0}, {});
  const Value listed = reshape(uncounted(masked(flags, dims_from(flags, 0), boolean(false))), {-1});
  const std::vector<Value> found =
      graph.call({.routine = {Routine::Find}}, {listed},
                 {{.dtype = DType::I32, .shape = listed.shape}, {.dtype = DType::I32}});
  return resized(found[0], 0, graph.extent_of(graph.count(found[1], {0, listed.shape[0]}).size()));
}

Value non_zero(const Value& x) {
  const Value places = places_of(converted(x, DType::Bool));
  const Shape strides = dense_strides(with_ones_for_zeros(x.shape));
  return x.graph->compute({x.rank(), places.shape[0]}, [&](const Indices& at) {
    Expr index = 0;
    for (int dim = 0; dim < x.rank(); ++dim)
      index = select(at[0] < dim, index, places[{at[1]}] / strides[dim] % x.shape[dim]);
    return index;
  });
}

// In sorted order, equal slices form runs, and a run starts wherever a slice differs from the one before.
Distinct distinct_slices(const Value& x, bool sorts) {
  GraphBuilder& graph = *x.graph;
  if (x.elements() == 0) {
    const Value none = graph.constant(DType::I32, {0}, {});
    require(x.shape[0] == 0, "its slices have no elements");
    return {none, none, none};
  }
  const Value rows = reshape(x, {x.shape[0], -1});
  const Value order = order_of_rows(rows);
  const Value places = numbered(rows);
  const Value previous = gather(order, map(places, [](const Expr& place) { return max(place - 1, 0); }), 0);
  const Value differs = zip(gather(rows, order, 0), gather(rows, previous, 0), Op::NotEqual);
  const Value starts =
      places_of(zip(squeeze(reduce(Reduce::Max, differs, {1}), {1}), places,
                    [](const Expr& is_new, const Expr& place) { return is_new || place < 1; }));
  const Value whole = uncounted(starts);
  const Value counts = zip(numbered(starts), starts, [&](const Expr& run, const Expr& start) {
    return select(run + 1 < starts.extent(0).size(), whole[{clamp(run + 1, 0, whole.shape[0] - 1)}],
                  x.extent(0).size()) -
           start;
  });
  Distinct rising{gather(order, starts, 0),
                  scatter_elements(places, order, run_numbers(places, starts), 0, Reduce::None), counts};
  if (sorts) return rising;
  const Value by_place = rising_order(rising.first_places);
  return {gather(rising.first_places, by_place, 0), gather(rising_order(by_place), rising.numbers, 0),
          gather(counts, by_place, 0)};
}

Value suppress(const Value& boxes, const Value& scores, const Value& most_overlap, const Expr& most) {
  GraphBuilder& graph = *boxes.graph;
  require(boxes.rank() == 3 && scores.rank() == 3 && boxes.shape[2] == 4 &&
              boxes.shape[0] == scores.shape[0] && is_float(boxes.dtype) && is_float(scores.dtype) &&
              is_float(most_overlap.dtype),
          "it takes float boxes of [batch, n, 4], and scores of [batch, classes, n]");
  const Extent count = agreed(graph, boxes.extent(1), scores.extent(2));
  const Expr wanted = graph.traced(most);
  const Shape shape{scores.shape[0], scores.shape[1],
                    std::clamp<int64_t>(graph.tracer().range_of(wanted).hi, 0, count.capacity)};
  if (element_count(shape) == 0) return graph.constant(DType::I32, shape, {});
  const Value given = uncounted(resized(boxes, 1, count));
  const Value corners = graph.compute(given.shape, [&](const Indices& at) {
    const Expr a = given[{at[0], at[1], at[2] % 2}];
    const Expr b = given[{at[0], at[1], at[2] % 2 + 2}];
    return select(at[2] < 2, min(a, b), max(a, b));
  });
  const Value candidates = uncounted(masked(resized(scores, 2, count), {0, 1, 2}, -INFINITY));
  const Value kept = graph.call(
      {.routine = {Routine::Suppress}}, {corners, candidates, reshape(most_overlap, {})},
      {{.dtype = DType::I32, .shape = shape}, {.dtype = DType::I32, .shape = {count.capacity}}})[0];
  return graph.compute(shape, [&](const Indices& at) { return select(at[2] < wanted, kept[at], -1); });
}

}  // namespace hone::ops
