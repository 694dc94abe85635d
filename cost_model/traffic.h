// The cache model of the priors: how many bytes a tiled nest moves, from the footprints of its loops.
#pragma once

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// Conflicts and the stack take the rest.
constexpr double kUsableShareOfCache = 0.75;

// The bytes that a nest moves in one call, if each cache keeps what the last pass of a loop touched.
struct Traffic {
  double into_l1_bytes = 0;
  double into_l2_bytes = 0;
  double tile_bytes = 0;        // What one tile touches, with its whole reduction.
  double inner_loop_bytes = 0;  // The same for the innermost loop over tiles.
  // Of the largest buffer, in that loop: how long its contiguous pieces are, and how many. Hardware
  // prefetchers follow a few long ones.
  double stream_bytes = 0;
  double streams = 0;
};

// The bytes that a box of the nest with these extents touches, in all its buffers. They are counted in whole
// cache lines, except for packed constants, which have no gaps.
double bytes_at(const Nest& nest, const Tiling& tiling, const Shape& extents);

Traffic traffic_of(const Program& program, const Nest& nest, const Tiling& tiling, const Target& target);

}  // namespace hone
