// Discrete Fourier transforms, as products with tables. That takes n^2 steps for n points, but at the speed
// of a matrix product, which suits the short frames of speech. Complex numbers are pairs along the last
// dimension.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

struct Transform {
  int64_t points = 0;  // The data is cut or padded with zeros to so many.
  bool is_inverse = false;
  // A real signal's spectrum mirrors itself. Then a transform gives only its first half, and an inverse takes
  // that.
  bool is_one_sided = false;
};

// Along the last dimension but one. The last has 1 element for real data, or 2.
Value fourier(const Value& x, const Transform& transform);

// From [batch, n, parts] to [batch, frames, length, parts].
Value frames_of(const Value& signal, int64_t length, int64_t step);

}  // namespace hone::ops
