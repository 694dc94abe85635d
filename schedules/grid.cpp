#include "schedules/grid.h"

#include <algorithm>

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

const Access* imaged_access(const Nest& nest, const Tiling& tiling) {
  if (!tiling.pack || tiling.local || tiling.lanes != kTexelLanes) return nullptr;
  const auto found = std::ranges::find_if(nest.summary.accesses, [&](const Access& access) {
    return access.is_packable && access.in_reduction && access.strides[tiling.vector_axis] != 0 &&
           (access.is_half || access.element_bytes == bytes_of(DType::F32));
  });
  return found == nest.summary.accesses.end() ? nullptr : &*found;
}

}  // namespace hone
