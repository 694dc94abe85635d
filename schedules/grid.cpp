#include "schedules/grid.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "schedules/access.h"
#include "schedules/loops.h"

namespace hone {

int grid_dim_of(const Tiling& tiling, int axis_number) {
  return std::min(static_cast<int>(tiling.order.end() - std::ranges::find(tiling.order, axis_number)),
                  kGridDims) -
         1;
}

Grid grid_of(const Nest& nest, const Tiling& tiling) {
  Grid grid;
  for (const int k : tiling.order) grid.items.at(grid_dim_of(tiling, k)) *= loops_of(nest, tiling, k).tiles;
  grid.items[0] *= std::max(tiling.share, 1);
  std::ranges::copy(tiling.group, grid.group.begin());
  return grid;
}

bool is_shared_by_group(const Nest& nest, const Tiling& tiling, uint64_t axis_mask) {
  return !tiling.group.empty() && std::ranges::none_of(tiling.order, [&](int k) {
    return ((axis_mask >> k) & 1U) != 0 && loops_of(nest, tiling, k).tiles > 1 &&
           tiling.group[grid_dim_of(tiling, k)] > 1;
  });
}

bool could_stage(const Nest& nest, const Tiling& tiling) {
  const auto fits = [&](const Access& access) {
    uint64_t axis_mask = 0;
    int64_t bytes = bytes_of(DType::F32);
    for (int k = 0; k < nest.axis_count(); ++k) {
      if (access.strides[k] == 0) continue;
      axis_mask |= uint64_t{1} << k;
      bytes *= k < nest.spatial_count ? tiling.tile[k] : nest.axes[k].extent;
    }
    return access.is_packable && access.in_reduction && bytes <= kMaxStagedBytes &&
           is_shared_by_group(nest, tiling, axis_mask);
  };
  return tiling.pack && element_count(tiling.group) > 1 && std::ranges::any_of(nest.summary.accesses, fits);
}

int shared_axis(const Nest& nest, const Tiling& tiling) {
  return std::ranges::max(std::views::iota(nest.spatial_count, nest.axis_count()), {},
                          [&](int k) { return loops_of(nest, tiling, k).whole_tiles(); });
}

bool could_share(const Nest& nest, const Tiling& tiling, int items) {
  constexpr int kLeastTurns = 2;
  if (nest.axis_count() == nest.spatial_count || bytes_of(nest.term.dtype()) != bytes_of(DType::F32) ||
      !std::has_single_bit(static_cast<unsigned>(items)))
    return false;
  // Some drivers miscompile a barrier in a branch, even one that a whole group takes. So all tiles need the
  // same code.
  for (int k = 0; k < nest.spatial_count; ++k) {
    if (nest.axes[k].extent % tiling.tile[k] != 0) return false;
  }
  if (!nest.summary.guards.empty()) return false;
  const int64_t bytes = items * tile_size(nest, tiling).accumulators * tiling.lanes * bytes_of(DType::F32);
  return bytes <= kMaxStagedBytes &&
         loops_of(nest, tiling, shared_axis(nest, tiling)).whole_tiles() >= int64_t{kLeastTurns} * items;
}

const Access* imaged_data(const Nest& nest, const Tiling& tiling) {
  const auto suits = [&](const Access& access) {
    const LanePattern pattern = lane_pattern(access, tiling);
    const bool is_vector = pattern == LanePattern::Dense && tiling.lanes == kTexelLanes &&
                           access.first_offset % kTexelLanes == 0;
    if (!access.in_reduction || access.is_packable || access.is_guarded || access.irregular_axes != 0 ||
        access.count != 1 || access.word_parts > 1 || (!is_vector && pattern != LanePattern::Broadcast))
      return false;
    for (int k = 0; k < nest.axis_count(); ++k) {
      const int64_t step = access.strides[k] * (is_vector && k != tiling.vector_axis ? 1 : tiling.tile[k]);
      if (step % kTexelLanes != 0 && (is_vector || tiling.tile[k] < nest.axes[k].extent)) return false;
    }
    return access.is_half || access.element_bytes == bytes_of(DType::F32);
  };
  const auto found = std::ranges::find_if(nest.summary.accesses, suits);
  return found == nest.summary.accesses.end() ? nullptr : &*found;
}

const Access* imaged_access(const Nest& nest, const Tiling& tiling) {
  if (!tiling.pack || tiling.local || tiling.lanes != kTexelLanes) return nullptr;
  const auto found = std::ranges::find_if(nest.summary.accesses, [&](const Access& access) {
    return access.is_packable && access.in_reduction && access.strides[tiling.vector_axis] != 0 &&
           (access.is_half || access.element_bytes == bytes_of(DType::F32));
  });
  return found == nest.summary.accesses.end() ? nullptr : &*found;
}

}  // namespace hone
