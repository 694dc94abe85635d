// Dimensions whose size is known only in a run. Such a dimension has a fixed capacity, and a count of how
// much of it is in use. Sizes here are integers that use no axis, as from Extent::size() and Value::sizes().
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// `x` with the whole capacity of these dimensions, or of all, counted as in use.
Value uncounted(const Value& x, const Shape& dims);
Value uncounted(const Value& x);

// `x`, for an operator that takes no counts. Throws InputError if it has one.
Value fixed(const Value& x);

// `x` with `fill` past the counts of these dimensions.
Value masked(const Value& x, const Shape& dims, const Expr& fill);

// `x` cut or padded with zeros to these capacities, and with these counts.
Value resized(const Value& x, const Extents& extents);
Value resized(const Value& x, int dim, const Extent& extent);

// `x` with no more capacity than its counts are by now known to need.
Value tightened(const Value& x);

// The extent of two that must be equal, which a run checks if need be.
Extent agreed(GraphBuilder& graph, const Extent& a, const Extent& b);

// The operands of a broadcast, with agreed extents. A count of 1 does not stretch.
std::vector<Value> aligned(std::vector<Value> operands);

// The sizes as an i64 list.
Value shape_of(const Value& x);

// The product of the sizes.
Expr size_of(const Extents& extents);

// The forms of movement.h for sizes that are not fixed. A shape may have one -1.
Value reshape_to(const Value& x, const std::vector<Expr>& shape);
Value reshape_to(const Value& x, const Extents& shape);
Value expand_to(const Value& x, const std::vector<Expr>& shape);
Value tile_by(const Value& x, const std::vector<Expr>& repeats);
Value slice_between(const Value& x, int dim, const Expr& begin, const Expr& end, int64_t step = 1);
Value pad_by(const Value& x, const std::vector<Expr>& before, const std::vector<Expr>& after,
             const Expr& fill);
Value concatenate_counted(std::vector<Value> parts, int dim);

// For a reshape whose `shape` was worked out from the capacities of `x`: the extents that carry its counts
// over.
Extents carried_over(const Value& x, const Shape& shape);

}  // namespace hone::ops
