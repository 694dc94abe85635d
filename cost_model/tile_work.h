// Counts of one tile's work, on which the priors of CPUs and GPUs both rest.
#pragma once

#include "schedules/loops.h"

namespace hone {

inline double real(int64_t value) {
  return static_cast<double>(value);
}

// Whether the tile's scalars of this access come in vectors; see Architecture::factors_in_load.
bool is_loaded_together(const Access& access, const Tiling& tiling, const Target& target);

// Distinct vectors that the access touches in a tile, with or without the reduction's unrolled steps.
double vectors_touched(const Access& access, const Nest& nest, const Tiling& tiling, bool with_steps);

// The accumulators, the smaller operand of one step, and one register for the other. Loads that several
// unrolled steps share stay live between them.
double registers_needed(const Nest& nest, const Tiling& tiling, const Target& target, const TileSize& size);

// Units do not overlap perfectly: the nearer two limits are to each other, the more both count.
double bottleneck(double a, double b);

// How many times a whole tile's work is done along an axis.
double passes_along(const Nest& nest, const Tiling& tiling, int number);

}  // namespace hone
