#include "schedules/prefetch.h"

#include <algorithm>

#include "schedules/access.h"
#include "schedules/loops.h"

namespace hone {
namespace {

constexpr int64_t kLeastStreamedBytes = int64_t{64} << 10;
constexpr int64_t kLeastTilesInStream = 8;
constexpr int64_t kMaxRequestsAtOnce = 48;

// The innermost loop that is long enough to look ahead in, or else the longest.
int streaming_axis(const Nest& nest, const Tiling& tiling) {
  const auto length = [&](int k) { return std::min(loops_of(nest, tiling, k).tiles, kLeastTilesInStream); };
  return *std::ranges::max_element(tiling.order.rbegin(), tiling.order.rend(), {}, length);
}

// Of a sliding window only the leading edge is new: the rest was read for earlier tiles.
Footprint new_data(const Access& access, const Nest& nest, const Tiling& tiling, Expr& start) {
  Shape extents = tiling.tile;
  for (int k = nest.spatial_count; k < nest.axis_count(); ++k) {
    extents[k] = nest.axes[k].extent;
    for (int slid = 0; slid < nest.spatial_count && access.strides[k] != 0; ++slid) {
      if (access.strides[slid] >= access.strides[k])
        extents[k] = std::min(extents[k], access.strides[slid] / access.strides[k]);
    }
    start = start + (nest.axes[k].extent - extents[k]) * access.strides[k];
  }
  return footprint_of(access, extents);
}

void add_requests(const Access& access, const Footprint& footprint, const Expr& start, const Expr& pass,
                  int64_t passes, std::vector<Prefetch>& requests) {
  const int64_t line = kCacheLineBytes / access.element_bytes;
  const int64_t contiguous = footprint.contiguous_elements();
  const int64_t lines_in_run = ceil_div(contiguous, line);
  const int64_t lines = lines_in_run * (footprint.elements() / contiguous);
  const int64_t per_pass = ceil_div(lines, passes);
  if (per_pass > kMaxRequestsAtOnce || lines > INT32_MAX / passes) return;

  for (int64_t k = 0; k < per_pass; ++k) {
    Expr offset = pass * ceil_div(contiguous, passes) + k * line;
    if (lines > lines_in_run) {
      Expr rest = pass * lines / passes + k;
      offset = rest % lines_in_run * line;
      rest = rest / lines_in_run;
      for (const Run& run : footprint.runs().subspan(contiguous > 1 ? 1 : 0)) {
        offset = offset + rest % run.count * run.stride;
        rest = rest / run.count;
      }
    }
    requests.push_back({access.buffer, start + offset});
  }
}

}  // namespace

std::vector<Prefetch> prefetches_of(const PlannedNest& planned, const std::vector<Buffer>& buffers,
                                    int paced_by) {
  const Nest& nest = planned.nest;
  const Tiling& tiling = planned.tiling;
  std::vector<Prefetch> requests;
  if (tiling.prefetch == 0 || nest.spatial_count == 0) return requests;
  const int ahead_along = streaming_axis(nest, tiling);
  const Expr pass = paced_by < 0 ? Expr(0) : axis(counter_of(paced_by));
  const int64_t passes = paced_by < 0 ? 1 : loops_of(nest, tiling, paced_by).whole_tiles();

  for (const Access& access : nest.summary.accesses) {
    const Buffer& buffer = buffers[access.buffer];
    const int64_t ahead = tiling.prefetch * tiling.tile[ahead_along] * access.strides[ahead_along];
    const bool is_regular =
        access.irregular_axes == 0 && std::ranges::all_of(access.strides, [](int64_t s) { return s >= 0; });
    const bool streams = buffer.bytes() >= kLeastStreamedBytes && buffer.storage != Storage::Band &&
                         !(tiling.pack && access.is_packable);
    if (!is_regular || !streams || ahead == 0 || ahead >= buffer.elements) continue;

    Expr start = axis(kBandAxis) * access.band_stride + access.first_offset + ahead;
    for (int k = 0; k < nest.spatial_count; ++k)
      start = start + loops_of(nest, tiling, k).origin(axis(counter_of(k))) * access.strides[k];
    const Footprint footprint = new_data(access, nest, tiling, start);
    add_requests(access, footprint, start, pass, passes, requests);
  }
  return requests;
}

}  // namespace hone
