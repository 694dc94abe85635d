// The loops that a CPU runs around the register tiles: over bands, over blocks, and over a block's tiles.
#pragma once

#include <span>
#include <vector>

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"

namespace hone {

// A step's parts are its bands, or else the blocks of its one nest. They may run in any order, or at once.
// `step` holds the nests of one step, with its leader last.
int64_t part_count(std::span<const PlannedNest> step);

// Does `count` parts of a step, from `first` on.
Stmt emit_parts(std::span<const PlannedNest> step, const std::vector<Buffer>& buffers, const Value& first,
                const Value& count);

}  // namespace hone
