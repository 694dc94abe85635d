// How a nest's tiles become the work items of a GPU.
#pragma once

#include <array>

#include "schedules/program.h"

namespace hone {

constexpr int kGridDims = 3;
constexpr int64_t kMaxStagedBytes = int64_t{16} << 10;  // Half of the local memory that OpenCL promises.

// Dimension 0, along which neighbours form a warp, is the innermost loop of Tiling::order and 1 the next. All
// further loops share dimension 2.
int grid_dim_of(const Tiling& tiling, int axis_number);

// The size of a launch, in work items. One item computes one tile.
struct Grid {
  std::array<int64_t, kGridDims> items{1, 1, 1};
  std::array<int64_t, kGridDims> group{};  // Zeros leave it to the driver.
};

Grid grid_of(const Nest& nest, const Tiling& tiling);

// Whether all items of a group have the same tile along the axes in `axis_mask`, so that a load which depends
// on no other axis reads the same for all of them. False if the driver chooses the group.
bool is_shared_by_group(const Nest& nest, const Tiling& tiling, uint64_t axis_mask);

// Whether Tiling::local would have anything to copy: a packed operand of the reduction that a whole group
// shares, and of which one tile's part fits kMaxStagedBytes.
bool could_stage(const Nest& nest, const Tiling& tiling);

// The reduced axis whose turns the items of Tiling::share take in turn: the one with the most.
int shared_axis(const Nest& nest, const Tiling& tiling);
// Whether so many items would each have a few turns, and their partial results fit local memory.
bool could_share(const Nest& nest, const Tiling& tiling, int items);

constexpr int kTexelLanes = 4;
constexpr int64_t kMaxImageSide =
    4096;  // In texels. The GPUs that Hone has profiles for take 16,384 or more.

// The access that Tiling::image would read as texels, if any: the first packed operand of the reduction whose
// vectors are four floats, halves or words.
const Access* imaged_access(const Nest& nest, const Tiling& tiling);
// The same for Tiling::data_image: the first other operand that has one unguarded load, whose place within a
// texel is the same in every tile.
const Access* imaged_data(const Nest& nest, const Tiling& tiling);

}  // namespace hone
