#pragma once

#include <vector>

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"

namespace hone {

// Which tiles a piece of code is for. The narrower that is, the more of their conditions are constants.
struct TileCase {
  Shape sizes;  // For each axis: the tile's, or that of the last, partial one.
  std::vector<Interval>
      ranges;  // Of the counters and the band, by axis number. One that varies is a variable.
};

// One register tile, unrolled: its reduction, its epilogue and its stores.
Stmt emit_tile(const PlannedNest& planned, const std::vector<Buffer>& buffers, const TileCase& which);

}  // namespace hone
