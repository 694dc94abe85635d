#include "codegen/opencl/work_item.h"

#include "codegen/tiles/tile.h"
#include "codegen/tiles/values.h"
#include "schedules/grid.h"
#include "schedules/loops.h"

namespace hone {
namespace {

// Branches to the code for whole tiles or for the last, partial one, along each axis from `depth` on.
Stmt emit_cases(const PlannedNest& planned, const std::vector<Buffer>& buffers, size_t depth,
                TileCase which) {
  if (depth == planned.tiling.order.size()) return emit_tile(planned, buffers, which);
  const int number = planned.tiling.order[depth];
  const AxisLoops loops = loops_of(planned.nest, planned.tiling, number);
  const int64_t whole = loops.whole_tiles();
  Stmt usual = emit_cases(planned, buffers, depth + 1, which);
  if (loops.leftover == 0) return usual;
  which.sizes[number] = loops.leftover;
  which.ranges[counter_of(number)] = {whole, whole};
  return hl::IfThenElse::make(int_variable(axis_variable(counter_of(number))) < int32(whole), usual,
                              emit_cases(planned, buffers, depth + 1, which));
}

Stmt with_local_buffer(int number, const std::vector<Buffer>& buffers, const Stmt& body) {
  return hl::Allocate::make(buffer_variable(number), stored_type(buffers[number].dtype),
                            Halide::MemoryType::GPUShared, {int32(buffers[number].elements)},
                            hl::const_true(), body);
}

// The group copies the staged constants together: of n members, member m takes elements m, m + n, m + 2n, ...
// A barrier then separates the copy from `body`.
Stmt with_staging(const PlannedNest& planned, const std::vector<Buffer>& buffers,
                  std::vector<Interval> ranges, const Stmt& body) {
  const auto& [from, offset, to] = planned.staging.value();
  for (const int k : planned.tiling.order)
    ranges[counter_of(k)] = indices_of(loops_of(planned.nest, planned.tiling, k).tiles);
  ValueEmitter values(buffers, std::move(ranges), planned.isa);
  const Value start = values.emit(values.simplified(offset), {});
  const Halide::Type type = stored_type(buffers[to].dtype);
  const Value count = int32(buffers[to].elements);
  const Value member = int_variable("member");
  const Value members = int_variable("members");
  const Value place = int_variable("turn") * members + member;
  Sequence& code = values.code();
  code.add(loop("turn", 0, (count - member + members - 1) / members,
                store(buffer_variable(to), load(type, buffer_variable(from), start + place), place)));
  code.add(group_barrier());
  code.add(body);
  return with_local_buffer(to, buffers, code.finish());
}

}  // namespace

Stmt emit_work_item(const PlannedNest& planned, const std::vector<Buffer>& buffers) {
  const Tiling& tiling = planned.tiling;
  const Grid grid = grid_of(planned.nest, tiling);
  TileCase which{tiling.tile, std::vector<Interval>(kPartialLaneAxis + 1)};
  Sequence code;
  // Axes that share a dimension of the grid are the digits of the item's number there, the innermost lowest.
  std::array<int, kGridDims> inner_tiles{std::max(tiling.share, 1), 1, 1};
  for (const int number : std::views::reverse(tiling.order)) {
    const AxisLoops loops = loops_of(planned.nest, tiling, number);
    const int dim = grid_dim_of(tiling, number);
    Value counter = Halide::cast(Halide::UInt(32), int_variable(kItemVariables.at(dim)));
    if (inner_tiles.at(dim) > 1) counter = counter / inner_tiles.at(dim);
    inner_tiles.at(dim) *= static_cast<int>(loops.tiles);
    if (inner_tiles.at(dim) < grid.items.at(dim)) counter = counter % static_cast<int>(loops.tiles);
    code.bind(axis_variable(counter_of(number)), Halide::cast(Halide::Int(32), counter));
    which.ranges[counter_of(number)] = indices_of(loops.whole_tiles());
  }
  Value is_inside = hl::const_true();
  for (int dim = 0; dim < kGridDims; ++dim)
    is_inside = is_inside && int_variable(kItemVariables.at(dim)) < int32(grid.items.at(dim));
  Stmt tile = emit_cases(planned, buffers, 0, which);
  // Groups that share a tile fill the grid exactly.
  tile = planned.partials ? with_local_buffer(*planned.partials, buffers, tile)
                          : hl::IfThenElse::make(is_inside, tile);
  code.add(planned.staging ? with_staging(planned, buffers, which.ranges, tile) : tile);
  return code.finish();
}

}  // namespace hone
