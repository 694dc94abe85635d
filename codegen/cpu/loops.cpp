#include "codegen/cpu/loops.h"

#include "codegen/tiles/tile.h"
#include "codegen/tiles/values.h"
#include "schedules/loops.h"

namespace hone {
namespace {

std::string block_variable(int axis_number) {
  return "block" + std::to_string(axis_number);
}

// The loops over a block's tiles, from the one at `depth` inwards. A last, partial tile follows its loop. It
// is code of its own with constant sizes, so no tile tests its bounds; the price is that each axis with a
// leftover doubles the versions of the tile.
Stmt emit_tile_loops(const PlannedNest& planned, const std::vector<Buffer>& buffers, size_t depth,
                     TileCase which) {
  if (depth == planned.tiling.order.size()) return emit_tile(planned, buffers, which);
  const int number = planned.tiling.order[depth];
  const AxisLoops loops = loops_of(planned.nest, planned.tiling, number);
  const int64_t whole = loops.whole_tiles();
  const Value block = int_variable(block_variable(number));
  const Value is_last_block = block == int32(loops.blocks - 1);

  which.ranges[counter_of(number)] = indices_of(whole);
  const Value first = block * int32(loops.tiles_per_block);
  const Value count = Halide::select(is_last_block, int32(whole - (loops.blocks - 1) * loops.tiles_per_block),
                                     int32(loops.tiles_per_block));
  Stmt result = loop(axis_variable(counter_of(number)), first, count,
                     emit_tile_loops(planned, buffers, depth + 1, which));
  if (loops.leftover == 0) return result;

  which.sizes[number] = loops.leftover;
  which.ranges[counter_of(number)] = {whole, whole};
  return hl::Block::make(
      result, hl::IfThenElse::make(is_last_block, emit_tile_loops(planned, buffers, depth + 1, which)));
}

// One loop over `count` blocks from `first` on. Blocks are numbered in row-major order over the spatial axes,
// so that a thread's share is a single range.
Stmt emit_blocks(const PlannedNest& planned, const std::vector<Buffer>& buffers, const Value& first,
                 const Value& count) {
  Sequence body;
  Value rest = Halide::cast(Halide::UInt(32), int_variable("part"));
  for (int number = planned.nest.spatial_count - 1; number >= 0; --number) {
    const int blocks = static_cast<int>(loops_of(planned.nest, planned.tiling, number).blocks);
    body.bind(block_variable(number), blocks == 1 ? Value(0) : Halide::cast(Halide::Int(32), rest % blocks));
    if (blocks > 1) rest = rest / blocks;
  }
  TileCase which{planned.tiling.tile, std::vector<Interval>(kPartialLaneAxis + 1)};
  which.ranges[kBandAxis] = indices_of(planned.nest.bands);
  body.add(emit_tile_loops(planned, buffers, 0, which));
  return loop("part", first, count, body.finish());
}

}  // namespace

int64_t part_count(std::span<const PlannedNest> step) {
  const PlannedNest& leader = step.back();
  return leader.nest.bands > 1 ? leader.nest.bands : block_count(leader.nest, leader.tiling);
}

Stmt emit_parts(std::span<const PlannedNest> step, const std::vector<Buffer>& buffers, const Value& first,
                const Value& count) {
  if (step.back().nest.bands == 1) return emit_blocks(step.back(), buffers, first, count);
  Sequence band;
  for (const PlannedNest& planned : step)
    band.add(emit_blocks(planned, buffers, 0, int32(block_count(planned.nest, planned.tiling))));
  return loop(axis_variable(kBandAxis), first, count, band.finish());
}

}  // namespace hone
