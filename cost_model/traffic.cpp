#include "cost_model/traffic.h"

#include <algorithm>

#include "schedules/access.h"
#include "schedules/loops.h"

namespace hone {
namespace {

// What the loops from the tile out to some depth touch, and how often they run.
struct Level {
  double bytes;
  double runs;
};

// The first loop that overflows the cache still reuses data from one pass to the next; those around it do
// not. So each run of that loop fetches its footprint once. `levels` go from the inside out.
double bytes_missed(const std::vector<Level>& levels, double capacity) {
  const auto first = std::ranges::find_if(levels, [&](const Level& level) { return level.bytes > capacity; });
  return first == levels.end() ? 0 : first->bytes * first->runs;
}

void describe_streams(const Program& program, const Nest& nest, const Shape& extents, Traffic& traffic) {
  const Access& largest = *std::ranges::max_element(nest.summary.accesses, {}, [&](const Access& access) {
    return access.is_packable ? 0 : program.buffers[access.buffer].bytes();
  });
  const Footprint footprint = footprint_of(largest, extents);
  const int64_t contiguous = footprint.contiguous_elements();
  traffic.stream_bytes = static_cast<double>(contiguous * largest.element_bytes);
  traffic.streams = static_cast<double>(footprint.elements()) / static_cast<double>(contiguous);
}

}  // namespace

double bytes_at(const Nest& nest, const Tiling& tiling, const Shape& extents) {
  double bytes = 0;
  for (const Access& access : nest.summary.accesses) {
    const Footprint footprint = footprint_of(access, extents);
    bytes += tiling.pack && access.is_packable
                 ? static_cast<double>(footprint.elements() * access.element_bytes)
                 : bytes_touched(access, footprint);
  }
  return bytes;
}

// Grows a box from one tile to the whole nest, one loop at a time from the inside: the reduction, the tiles
// of a block, then the blocks. Each size is a Level, and a cache's misses follow from the first that
// overflows it.
Traffic traffic_of(const Program& program, const Nest& nest, const Tiling& tiling, const Target& target) {
  Shape extents = tiling.tile;
  auto runs = static_cast<double>(nest.bands);
  for (int k = 0; k < nest.axis_count(); ++k)
    runs *= static_cast<double>(nest.axes[k].extent) / static_cast<double>(extents[k]);
  std::vector<Level> levels{{bytes_at(nest, tiling, extents), runs}};
  const auto widen = [&](int number, int64_t extent) {
    extent = std::min(extent, nest.axes[number].extent);
    if (extent == extents[number]) return false;
    runs *= static_cast<double>(extents[number]) / static_cast<double>(extent);
    extents[number] = extent;
    levels.push_back({bytes_at(nest, tiling, extents), runs});
    return true;
  };

  Traffic traffic;
  const auto note_inner_loop = [&](bool was_a_loop) {
    if (!was_a_loop || traffic.streams > 0) return;
    traffic.inner_loop_bytes = levels.back().bytes;
    describe_streams(program, nest, extents, traffic);
  };
  for (int k = nest.axis_count() - 1; k >= nest.spatial_count; --k) widen(k, nest.axes[k].extent);
  traffic.tile_bytes = levels.back().bytes;
  for (auto k = tiling.order.rbegin(); k != tiling.order.rend(); ++k) {
    note_inner_loop(widen(*k, loops_of(nest, tiling, *k).tiles_per_block * tiling.tile[*k]));
  }
  for (int k = nest.spatial_count - 1; k >= 0; --k) note_inner_loop(widen(k, nest.axes[k].extent));
  note_inner_loop(true);

  // What fits a cache is still fetched once if the rest of the task evicts it between calls or bands.
  double whole_task_bytes = 0;
  double one_band_bytes = 0;
  for (const Buffer& buffer : program.buffers) {
    const auto bytes = static_cast<double>(buffer.storage == Storage::None ? 0 : buffer.bytes());
    whole_task_bytes += bytes;
    one_band_bytes += buffer.storage == Storage::Band || buffer.is_constant
                          ? bytes
                          : bytes / static_cast<double>(nest.bands);
  }
  const auto missed = [&](int64_t cache_bytes) {
    const double capacity = kUsableShareOfCache * static_cast<double>(cache_bytes);
    double compulsory = 0;
    for (const Access& access : nest.summary.accesses) {
      const Buffer& buffer = program.buffers[access.buffer];
      const double touched = bytes_touched(access, footprint_of(access, extents));
      const bool is_reused = buffer.storage == Storage::Band || buffer.is_constant;
      const double passes = is_reused && one_band_bytes <= capacity ? 1 : static_cast<double>(nest.bands);
      if (whole_task_bytes > capacity) compulsory += touched * passes;
    }
    return std::max(compulsory, bytes_missed(levels, capacity));
  };
  traffic.into_l1_bytes = missed(target.l1_bytes);
  traffic.into_l2_bytes = missed(target.l2_bytes);
  return traffic;
}

}  // namespace hone
