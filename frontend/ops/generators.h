// Operators that make a tensor from a few numbers.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// start, start + step, and so on, short of `limit`. All three have one element.
Value range(const Value& start, const Value& limit, const Value& step);

// Adds a dimension of extent `depth` that holds `on` at each index and `off` elsewhere. `dim` counts in the
// result. With `wraps`, a negative index counts from the back; otherwise it marks nothing.
Value one_hot(const Value& indices, int64_t depth, int64_t dim, const Expr& on, const Expr& off, bool wraps);

// New numbers in each run, and the same ones again after a reset: between 0 and 1, or with the mean 0 and the
// variance 1.
Value random_uniform(GraphBuilder& graph, const Extents& shape, int64_t seed);
Value random_normal(GraphBuilder& graph, const Extents& shape, int64_t seed);

}  // namespace hone::ops
