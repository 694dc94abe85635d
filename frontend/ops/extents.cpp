#include "frontend/ops/extents.h"

#include <algorithm>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/scatter.h"
#include "ir/validate.h"

namespace hone::ops {
namespace {

constexpr const char* kSizesDiffer = "the sizes of its operands differ";

bool is_one(const Extent& extent) {
  return extent.capacity == 1 && !extent.count;
}

Extent as_extent(GraphBuilder& graph, const Expr& size) {
  const std::optional<int64_t> fixed = graph.traced(size).as_integer();
  require(fixed.value_or(0) >= 0, "it has the extent {}", fixed.value_or(0));
  return graph.extent_of(size);
}

// Each counted dimension, after the elements that its whole capacity spans.
std::vector<std::pair<int64_t, int>> counted_spans(const Extents& extents) {
  const Shape strides = dense_strides(capacities_of(extents));
  std::vector<std::pair<int64_t, int>> spans;
  for (int dim = 0; dim < std::ssize(extents); ++dim) {
    if (extents[dim].count) spans.emplace_back(extents[dim].capacity * strides[dim], dim);
  }
  return spans;
}

// Whether each element has the same offset under both shapes, whatever the counts. Then the counted
// dimensions pair up, and each pair has as many elements in use before the next such dimension.
bool lie_alike(GraphBuilder& graph, const Extents& a, const Extents& b) {
  const auto of_a = counted_spans(a);
  const auto of_b = counted_spans(b);
  const auto used = [&](const Extents& extents, const auto& spans, size_t k) {
    const int64_t next = k + 1 < spans.size() ? spans[k + 1].first : 1;
    const Extent& own = extents[spans[k].second];
    return own.size() * (spans[k].first / own.capacity / next);
  };
  bool are_alike =
      of_a.size() == of_b.size() && element_count(capacities_of(a)) == element_count(capacities_of(b));
  for (size_t k = 0; are_alike && k < of_a.size(); ++k)
    are_alike = of_a[k].first == of_b[k].first &&
                graph.traced(equal(used(a, of_a, k), used(b, of_b, k))) == boolean(true);
  return are_alike;
}

// The size for a -1. Counts that both sides have cancel, which keeps it a plain multiple of another.
Expr quotient_of(Extents whole, const Extents& others) {
  Extents divisors;
  for (const Extent& other : others) {
    const auto same = std::ranges::find(whole, other);
    if (same == whole.end()) {
      divisors.push_back(other);
    } else {
      whole.erase(same);
    }
  }
  return size_of(whole) / max(size_of(divisors), 1);
}

// Writes after what a state holds, where it lies.
Value appended(const Value& history, const Value& more, int dim) {
  const Extent held = history.extent(dim);
  Extents extents = history.extents();
  extents[dim] = history.graph->extent_of(held.size() + more.extent(dim).size(), held.capacity);
  return history.graph->with_extents(
      overwritten(history, more, dim, [&](const Indices& at) { return held.size() + at[dim]; }), extents);
}

}  // namespace

Value uncounted(const Value& x, const Shape& dims) {
  if (!x.is_counted()) return x;
  Extents extents = x.extents();
  for (const int64_t dim : dims) extents[x.dim(dim)].count.reset();
  return x.graph->with_extents(x, extents);
}

Value uncounted(const Value& x) {
  return uncounted(x, dims_from(x, 0));
}

Value fixed(const Value& x) {
  require(!x.is_counted(),
          "it cannot take a tensor whose size changes from run to run; fix that size, or cut the model with "
          "--to");
  return x;
}

Value masked(const Value& x, const Shape& dims, const Expr& fill) {
  Expr is_inside = boolean(true);
  for (const int64_t dim : dims) {
    if (const Extent extent = x.extent(x.dim(dim)); extent.count)
      is_inside = is_inside && axis(x.dim(dim)) < extent.size();
  }
  if (is_inside == boolean(true)) return x;
  return x.graph->compute(x.shape, [&](const Indices& at) { return select(is_inside, x[at], fill); });
}

Value resized(const Value& x, const Extents& extents) {
  require(extents.size() == x.shape.size(), "it has {} dimension(s) where {} are needed", x.rank(),
          extents.size());
  const Shape shape = capacities_of(extents);
  if (shape == x.shape) return x.graph->with_extents(x, extents);
  Expr zero = literal(x.dtype, 0);
  if (x.elements() == 0 || element_count(shape) == 0)
    return x.graph->with_extents(x.graph->compute(shape, [&](const Indices&) { return zero; }), extents);
  Shape more = shape;
  for (int dim = 0; dim < x.rank(); ++dim) more[dim] -= x.shape[dim];
  return x.graph->with_extents(pad(uncounted(x), Shape(shape.size(), 0), more, Border::Constant, zero),
                               extents);
}

Value resized(const Value& x, int dim, const Extent& extent) {
  Extents extents = x.extents();
  extents[dim] = extent;
  return resized(x, extents);
}

Value tightened(const Value& x) {
  if (!x.is_counted()) return x;
  Extents extents = x.extents();
  for (Extent& extent : extents) {
    if (extent.count)
      extent.capacity =
          std::min(extent.capacity, x.graph->extent_of(extent.size(), extent.capacity).capacity);
  }
  return resized(x, extents);
}

Extent agreed(GraphBuilder& graph, const Extent& a, const Extent& b) {
  graph.check(equal(a.size(), b.size()), Fault::WrongSize, kSizesDiffer);
  if (!a.count || !b.count) return a.count ? b : a;
  return b.capacity < a.capacity ? b : a;
}

std::vector<Value> aligned(std::vector<Value> operands) {
  if (std::ranges::none_of(operands, &Value::is_counted)) return operands;
  GraphBuilder& graph = *operands[0].graph;
  for (int back = 1; back <= std::ranges::max(operands, {}, &Value::rank).rank(); ++back) {
    std::vector<Value*> long_ones;
    std::optional<Extent> common;
    for (Value& each : operands) {
      if (each.rank() < back || is_one(each.extent(each.rank() - back))) continue;
      const Extent own = each.extent(each.rank() - back);
      common = common ? agreed(graph, *common, own) : own;
      long_ones.push_back(&each);
    }
    for (Value* each : long_ones) *each = resized(*each, each->rank() - back, common.value());
  }
  return operands;
}

Value shape_of(const Value& x) {
  std::vector<Expr> sizes;
  for (const Extent& extent : x.extents()) sizes.push_back(extent.size());
  return x.is_counted() ? x.graph->list_of(sizes) : x.graph->integers({x.rank()}, x.shape);
}

Expr size_of(const Extents& extents) {
  int64_t fixed = 1;
  std::optional<Expr> counts;
  for (const Extent& extent : extents) {
    if (extent.count) counts = counts ? *counts * extent.size() : extent.size();
    fixed *= extent.count ? 1 : extent.capacity;
  }
  return counts ? *counts * fixed : Expr(fixed);
}

Extents carried_over(const Value& x, const Shape& shape) {
  Extents extents;
  for (const int64_t capacity : shape) extents.push_back({capacity});
  const Shape strides = dense_strides(shape);
  int next = 0;
  for (const auto& [span, dim] : counted_spans(x.extents())) {
    const int64_t stride = span / x.shape[dim];
    const auto holds_it = [&, span = span, dim = dim](int own) {
      return shape[own] * strides[own] == span && (shape[own] > 1 || x.shape[dim] == 1) &&
             stride % strides[own] == 0;
    };
    while (next < std::ssize(shape) && !holds_it(next)) ++next;
    require(next < std::ssize(shape),
            "it cannot take a size that changes from run to run along dimension {} of [{}]; fix that size, "
            "or cut the model with --to",
            dim, fmt::join(x.shape, ", "));
    const Extent own = x.extent(dim);
    extents[next] = {shape[next], stride == strides[next]
                                      ? own.count
                                      : x.graph->extent_of(own.size() * (stride / strides[next])).count};
    ++next;
  }
  return extents;
}

Value reshape_to(const Value& x, const std::vector<Expr>& shape) {
  Shape numbers;
  for (const Expr& size : shape) {
    if (const std::optional<int64_t> number = x.graph->traced(size).as_integer()) numbers.push_back(*number);
  }
  if (!x.is_counted() && numbers.size() == shape.size()) return reshape(x, numbers);
  const auto is_open = [&](const Expr& size) { return x.graph->traced(size) == -1; };
  Extents extents;
  for (const Expr& size : shape) {
    if (!is_open(size)) extents.push_back(as_extent(*x.graph, size));
  }
  require(extents.size() + 1 >= shape.size(), "its shape has more than one -1");
  validate_shape("its result", with_ones_for_zeros(capacities_of(extents)));
  if (extents.size() < shape.size()) {
    const Extent rest = x.graph->extent_of(quotient_of(x.extents(), extents), x.elements());
    extents.insert(extents.begin() + (std::ranges::find_if(shape, is_open) - shape.begin()), rest);
  }
  return reshape_to(x, extents);
}

Value reshape_to(const Value& x, const Extents& shape) {
  GraphBuilder& graph = *x.graph;
  const Shape capacities = capacities_of(shape);
  validate_shape("its result", with_ones_for_zeros(capacities));
  const Value whole = uncounted(x);
  if (x.elements() == 0 || element_count(capacities) == 0)
    return resized(graph.constant(x.dtype, Shape(shape.size(), 0), {}), shape);
  if (lie_alike(graph, x.extents(), shape)) return graph.with_extents(reshape(whole, capacities), shape);

  graph.check(equal(size_of(x.extents()), size_of(shape)), Fault::WrongSize,
              "its new shape has another number of elements");
  const Value moved = graph.compute(capacities, [&](const Indices& at) {
    Expr rest = 0;
    for (size_t dim = 0; dim < shape.size(); ++dim) rest = rest * shape[dim].size() + at[dim];
    Indices source(x.shape.size());
    for (int dim = x.rank() - 1; dim >= 0; --dim) {
      source[dim] = clamp(rest % x.extent(dim).size(), 0, x.shape[dim] - 1);
      rest = rest / x.extent(dim).size();
    }
    return whole[source];
  });
  return graph.with_extents(moved, shape);
}

Value expand_to(const Value& x, const std::vector<Expr>& shape) {
  Extents extents = x.extents();
  extents.insert(extents.begin(), std::max(shape.size(), extents.size()) - extents.size(), Extent());
  Value source = x;
  for (int back = 1; back <= std::ssize(shape); ++back) {
    const Extent wanted = as_extent(*x.graph, *(shape.end() - back));
    Extent& own = *(extents.end() - back);
    if (is_one(wanted)) continue;
    if (!is_one(own)) source = resized(source, x.rank() - back, own = agreed(*x.graph, own, wanted));
    if (is_one(own)) own = wanted;
  }
  return x.graph->with_extents(expand(uncounted(source), capacities_of(extents)), extents);
}

Value tile_by(const Value& x, const std::vector<Expr>& repeats) {
  require(repeats.size() == x.shape.size(), "it needs one count for each dimension");
  Extents extents = x.extents();
  Indices source = first_axes(repeats.size());
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (x.graph->traced(repeats[dim]) == 1) continue;
    source[dim] = clamp(source[dim] % extents[dim].size(), 0, x.shape[dim] - 1);
    extents[dim] = as_extent(*x.graph, extents[dim].size() * repeats[dim]);
  }
  const Value whole = uncounted(x);
  return x.graph->with_extents(
      x.graph->compute(capacities_of(extents), [&](const Indices&) { return whole[source]; }), extents);
}

Value slice_between(const Value& x, int dim, const Expr& begin, const Expr& end, int64_t step) {
  require(step != 0, "a step is 0");
  GraphBuilder& graph = *x.graph;
  const int64_t capacity = x.shape[dim];
  const std::optional<int64_t> from = graph.traced(begin).as_integer();
  const std::optional<int64_t> to = graph.traced(end).as_integer();
  if (from && to && !x.extent(dim).count) return slice(x, dim, *from, *to, step);
  step = std::clamp(step, -capacity - 1, capacity + 1);
  const Expr size = x.extent(dim).size();
  const int least = step > 0 ? 0 : -1;
  const auto within = [&](const Expr& given) {
    const Expr place = graph.traced(given);
    return graph.traced(clamp(select(place < 0, place + size, place), least, size + least));
  };
  Expr first = within(begin);
  const Expr length = step > 0 ? within(end) - first : first - within(end);
  const Extent extent = graph.extent_of((length + (std::abs(step) - 1)) / std::abs(step), capacity);
  const Value whole = uncounted(x, {dim});
  if (const std::optional<int64_t> fixed = first.as_integer(); fixed && step > 0)
    return resized(slice(whole, dim, *fixed, *fixed + extent.capacity * step, step), dim, extent);

  Shape shape = x.shape;
  shape[dim] = extent.capacity;
  // A slice of fixed length is clamped as a whole, so that its elements are seen to be neighbours.
  const bool is_whole_run = !extent.count && step > 0;
  const Value start = graph.compute({}, [&](const Indices&) { return first; });
  return resized(graph.compute(shape,
                               [&](Indices at) {
                                 at[dim] = is_whole_run ? clamp(start[{}], 0,
                                                                capacity - 1 - (extent.capacity - 1) * step) +
                                                              at[dim] * step
                                                        : clamp(at[dim] * step + start[{}], 0, capacity - 1);
                                 return whole[at];
                               }),
                 dim, extent);
}

Value pad_by(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after,
             const Expr& fill) {
  GraphBuilder& graph = *x.graph;
  Extents extents = x.extents();
  Indices source = first_axes(x.shape.size());
  Expr is_inside = boolean(true);
  for (int dim = 0; dim < x.rank(); ++dim) {
    const Expr first = graph.traced(before[dim]);
    if (first == 0 && graph.traced(after[dim]) == 0) continue;
    const Expr size = extents[dim].size();
    extents[dim] = graph.extent_of(size + first + after[dim]);
    source[dim] = source[dim] - first;
    is_inside = is_inside && source[dim] >= 0 && source[dim] < x.shape[dim] && source[dim] < size;
    if (!first.as_integer()) source[dim] = clamp(source[dim], 0, x.shape[dim] - 1);
  }
  const Value whole = uncounted(x);
  return graph.with_extents(
      graph.compute(capacities_of(extents),
                    [&](const Indices&) { return select(is_inside, whole[source], fill); }),
      extents);
}

Value concatenate_counted(std::vector<Value> parts, int dim) {
  GraphBuilder& graph = *parts[0].graph;
  Extents extents = parts[0].extents();
  for (const Value& part : parts) {
    require(part.rank() == parts[0].rank() && part.dtype == parts[0].dtype,
            "its inputs differ in type, or in shape off the axis");
    for (int k = 0; k < part.rank(); ++k)
      extents[k] = k == dim ? extents[k] : agreed(graph, extents[k], part.extent(k));
  }
  std::vector<Expr> starts{0};
  for (Value& part : parts) {
    extents[dim] = part.extent(dim);
    part = resized(part, extents);
    starts.push_back(graph.traced(starts.back() + extents[dim].size()));
  }
  if (parts.size() == 2 && parts[0].extent(dim).count && graph.is_history(parts[0]))
    return appended(parts[0], parts[1], dim);

  extents[dim] = graph.extent_of(starts.back());
  for (Value& part : parts) part = uncounted(part);
  if (starts[parts.size() - 1].as_integer()) return resized(graph.concatenate(parts, dim), extents);
  return graph.with_extents(
      graph.compute(capacities_of(extents),
                    [&](const Indices& at) {
                      Expr element;
                      for (size_t k = 0; k < parts.size(); ++k) {
                        Indices own = at;
                        own[dim] = clamp(at[dim] - starts[k], 0, parts[k].shape[dim] - 1);
                        element =
                            k == 0 ? parts[k][own] : select(at[dim] < starts[k], element, parts[k][own]);
                      }
                      return element;
                    }),
      extents);
}

}  // namespace hone::ops
