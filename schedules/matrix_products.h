// Arm's SMMLA and BFMMLA, which do twice the work of a dot product. Each adds the product of two 2x2 matrices
// of words (see rewrites/dots.h) to one of sums. For rows p and q, steps k and l, and a vector's lanes 0 to
// 3:
//
//   data    = x[p, k]  x[p, l]  x[q, k]  x[q, l]
//   weights = w[k, 0]  w[l, 0]  w[k, 1]  w[l, 1]     sums += y[p, 0]  y[p, 1]  y[q, 0]  y[q, 1]
//
// and likewise for lanes 2 and 3. So the tile keeps its loads and accumulators, and only their contents move:
// the weights when they are packed, and the sums once, before the epilogue.
#pragma once

#include <optional>

#include "schedules/program.h"

namespace hone {

constexpr int kMatrixLanes = 4;

// The spatial axis whose rows would be paired; nothing if Tiling::matrix does not suit the rest of the
// tiling. Steps are paired along the last axis.
std::optional<int> paired_rows_axis(const Nest& nest, const Tiling& tiling);

// Positions in a tile of the weights, along the last axis and the vector axis.
struct WeightPosition {
  Expr step;
  Expr lane;
};

// Which weight is packed at this place.
WeightPosition weight_packed_at(const WeightPosition& place);

}  // namespace hone
