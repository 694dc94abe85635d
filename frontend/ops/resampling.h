// Reading between the elements. Formats differ in where they put a pixel, so their importers give the
// coordinates.
#pragma once

#include "frontend/graph_builder.h"
#include "frontend/ops/movement.h"

namespace hone::ops {

// How neighbouring elements are weighted. `width` stretches the kernel, for antialiasing when shrinking.
struct Filter {
  enum class Kind : uint8_t { Nearest, Linear, Cubic };
  Kind kind = Kind::Linear;
  double cubic_coefficient = -0.75;
  double width = 1;               // Above 1, it also smooths.
  bool excludes_outside = false;  // Or else the edge repeats.
};

// Maps a result's index to a coordinate in the source, whose element i lies at i. For Nearest it must give
// whole numbers.
using Coordinates = std::function<float(float place)>;

// Resizes one dimension to `count` elements. The filters are separable, so an image takes one call for each
// dimension. Linear and Cubic need f32.
Value resample(const Value& x, int dim, int64_t count, const Coordinates& coordinate_of,
               const Filter& filter);

// Where one result of a bilinear resize of integers lies: between two elements, at so many 1024ths of the
// way.
struct FixedPointTap {
  int64_t lower = 0;
  int64_t upper = 0;
  int64_t fraction = 0;
};

// Resizes dimensions 1 and 2 of `x`, with one tap for each row and column of the result. It gives the exact
// values times 2^20, for the caller to round. They are i32 for bytes, else i64.
Value bilinear_in_fixed_point(const Value& x, const std::vector<FixedPointTap>& rows,
                              const std::vector<FixedPointTap>& columns);

// `grid` is batch, space, then coordinates from -1 to 1, of which the first is for the last dimension of `x`.
Value grid_sample(const Value& x, const Value& grid, Filter::Kind kind, Border border, bool aligns_corners);

// The grid that the matrices in `theta` make of an even one over `space`.
Value affine_grid(const Value& theta, const Shape& space, bool aligns_corners);

}  // namespace hone::ops
