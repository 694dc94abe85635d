#include "frontend/ops/scatter.h"

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone::ops {
namespace {

// `rows` has, for each slice of `updates`, the number of the slice of `x` that it goes to, or -1.
Value scattered(const Value& x, const Value& rows, const Value& updates, Reduce combine) {
  require(updates.dtype == x.dtype, "its updates are {}, but its data is {}", long_name(updates.dtype),
          long_name(x.dtype));
  if (updates.elements() == 0 || x.elements() == 0) return x;
  const DType dtype = combine == Reduce::None || is_float(x.dtype) ? x.dtype : DType::I64;
  const Value target = converted(x, dtype);
  const Value listed = reshape(uncounted(masked(rows, dims_from(rows, 0), -1)), {-1});
  const Value slices = reshape(uncounted(converted(updates, dtype)), {listed.elements(), -1});
  const Value result =
      x.graph->call({.routine = {Routine::Scatter, combine}}, {target, listed, slices}, {target})[0];
  return converted(x.graph->with_extents(result, x.extents()), x.dtype);
}

// `updates` with the extents of `rows` in front, and those of `x` from `dim` on behind.
Value fitted(const Value& updates, const Value& rows, const Value& x, int dim) {
  Extents extents = rows.extents();
  while (dim < x.rank()) extents.push_back(x.extent(dim++));
  require(updates.shape.size() == extents.size(), "its updates do not fit its indices");
  for (int k = 0; k < updates.rank(); ++k) agreed(*x.graph, updates.extent(k), extents[k]);
  return resized(updates, extents);
}

}  // namespace

Value scatter_nd(const Value& x, const Value& indices, const Value& updates, Reduce combine) {
  const auto depth = static_cast<int>(indices.shape[indices.dim(-1)]);
  require(!is_float(indices.dtype) && depth <= x.rank(), "its indices do not fit its data");
  if (indices.elements() == 0) return x;
  const Value rows = x.graph->compute({indices.shape.begin(), indices.shape.end() - 1}, [&](Indices at) {
    Expr row = 0;
    at.emplace_back();
    for (int dim = 0; dim < depth; ++dim) {
      at.back() = dim;
      row = row * x.shape[dim] + checked_index(indices[at], x.extent(dim));
    }
    return row;
  });
  return scattered(x, rows, fitted(updates, rows, x, depth), combine);
}

Value scatter_elements(const Value& x, const Value& indices, const Value& updates, int dim, Reduce combine) {
  for (int k = 0; k < x.rank(); ++k)
    require(!is_float(indices.dtype) && indices.rank() == x.rank() &&
                (k == dim || indices.shape[k] <= x.shape[k]),
            "its indices do not fit its data");
  const Value rows = x.graph->compute(indices.shape, [&](Indices at) {
    at[dim] = checked_index(indices[at], x.extent(dim));
    return offset_of(at, dense_strides(x.shape));
  });
  return scattered(x, rows, fitted(updates, rows, x, x.rank()), combine);
}

Value overwritten(const Value& x, const Value& block, int dim,
                  const std::function<Expr(const Indices&)>& place) {
  require(block.rank() == x.rank(), "its update does not fit its data");
  Extents outer = x.extents();
  outer.resize(dim + 1);
  const Shape strides = dense_strides(capacities_of(outer));
  outer[dim] = block.extent(dim);
  const Value numbers = x.graph->compute(capacities_of(outer), [&](Indices at) {
    at[dim] = place(at);
    return select(at[dim] >= 0 && at[dim] < x.shape[dim], offset_of(at, strides), -1);
  });
  const Value rows = x.graph->with_extents(numbers, outer);
  return scattered(x, rows, fitted(block, rows, x, dim + 1), Reduce::None);
}

}  // namespace hone::ops
