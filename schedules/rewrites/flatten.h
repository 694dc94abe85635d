// Flattening: from reads of tensors at indices to loads from buffers at offsets.
#pragma once

#include <vector>

#include "ir/bounds.h"
#include "schedules/program.h"

namespace hone {

// How a tensor, or the band of it that is at hand, lies in its buffer.
struct Layout {
  Shape shape;
  Shape strides;
  std::vector<Expr> origin;  // The indices of the buffer's first element.
};

// Whether `bounds` proves every index to lie within its dimension of `shape`.
bool stays_inside(const std::vector<Expr>& indices, const Shape& shape, Bounds& bounds);

// Turns reads into loads and sets the store's offset. A read that is in range only because of a select around
// it, or because of `is_wanted`, takes that condition as its guard; after this, both arms of a select may be
// computed. Vector code needs that, since its lanes may disagree on the condition. For example:
//
//   select(i >= 1, x[i - 1], 0)   becomes   select(i >= 1, Load(x, i - 1, guard: i >= 1), 0)
//
// `stored_at` gives the indices of the element stored, and `layouts` has one entry for each tensor.
Nest flatten(Nest nest, const std::vector<Expr>& stored_at, const Expr& is_wanted,
             const std::vector<Layout>& layouts);

}  // namespace hone
