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

bool stays_inside(const std::vector<Expr>& indices, const Shape& shape, Bounds& bounds);

// Turns reads into loads and sets the store's offset. A read that is in range only because of a select around
// it, or because of `is_wanted`, takes that condition as its guard; after this, both arms of a select may be
// computed.
Nest flatten(Nest nest, const std::vector<Expr>& stored_at, const Expr& is_wanted,
             const std::vector<Layout>& layouts);

}  // namespace hone
