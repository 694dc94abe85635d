// The code of one register tile, which a CPU's loops and a GPU's work items share.
#pragma once

#include <vector>

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"

namespace hone {

// Which tiles a piece of code is for. The narrower that is, the more of their conditions are constants.
struct TileCase {
  Shape sizes;  // For each axis: the tile's, or that of the last, partial one.
  // The values of the counters and the band, by axis number. One that takes several values must be bound
  // around the tile, under the name that axis_variable() gives.
  std::vector<Interval> ranges;
};

// One register tile, unrolled: its reduction, its epilogue and its stores. A matrix product's tile of 2 rows
// by 1 vector is:
//
//   acc0 = acc1 = 0
//   for k:
//     w = load(weights[k, 0 .. lanes - 1])
//     acc0 += broadcast(x[row, k]) * w
//     acc1 += broadcast(x[row + 1, k]) * w
//   store(epilogue(acc0)); store(epilogue(acc1))
//
// If `which` leaves open whether the tile is interior, both versions are emitted behind one test. Buffers
// must be bound under the names that buffer_variable() gives.
Stmt emit_tile(const PlannedNest& planned, const std::vector<Buffer>& buffers, const TileCase& which);

}  // namespace hone
