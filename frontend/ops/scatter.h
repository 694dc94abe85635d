// Writing at places that the data gives. Updates are made in row-major order, so of two for one place the
// later wins. Indices are taken as by gather().
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// The inverses of gather_nd() and gather_elements(). With `combine`, an update is joined with what is there.
Value scatter_nd(const Value& x, const Value& indices, const Value& updates, Reduce combine);
Value scatter_elements(const Value& x, const Value& indices, const Value& updates, int dim, Reduce combine);

// `x` with the slices of `block` along `dim` put at other indices there. `place` gets a slice's indices up to
// that dimension. A slice whose place is outside `x` is left out.
Value overwritten(const Value& x, const Value& block, int dim,
                  const std::function<Expr(const Indices&)>& place);

}  // namespace hone::ops
