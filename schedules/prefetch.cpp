#include "schedules/prefetch.h"

#include <algorithm>
#include <ranges>

#include "ir/builder.h"
#include "schedules/access.h"
#include "schedules/loops.h"

namespace hone {
namespace {

constexpr int64_t kLeastStreamedBytes = int64_t{64} << 10;
constexpr int64_t kLeastWeightBytes = int64_t{24} << 10;
constexpr int64_t kLeastLeadBytes = 4096;  // About one latency of memory.
constexpr int64_t kLeastTilesInStream = 8;
constexpr int64_t kMaxRequestsAtOnce = 32;

// The innermost loop that is long enough to look ahead in, or else the longest.
int streaming_axis(const Nest& nest, const Tiling& tiling) {
  const auto length = [&](int k) { return std::min(loops_of(nest, tiling, k).tiles, kLeastTilesInStream); };
  return *std::ranges::max_element(tiling.order.rbegin(), tiling.order.rend(), {}, length);
}

// The stretch of the nest over which one set of requests is spread: a tile, with the short loops that lie
// inside the streaming loop. Taking those in makes the requests contiguous, and none is made twice. The
// stretch has `passes` passes, and the expression `pass` numbers them.
struct Pace {
  Shape extents;
  Indices origin;  // For each spatial axis.
  Expr pass = 0;
  int64_t passes = 1;
};

Pace pace_of(const Nest& nest, const Tiling& tiling, int ahead_along, int paced_by) {
  Pace pace{tiling.tile};
  const auto count_in = [&](int number, int64_t trips) {
    pace.pass = pace.pass * trips + axis(counter_of(number));
    pace.passes *= trips;
  };
  for (int k = 0; k < nest.spatial_count; ++k)
    pace.origin.push_back(loops_of(nest, tiling, k).origin(axis(counter_of(k))));
  for (auto k = std::ranges::find(tiling.order, ahead_along) + 1; k != tiling.order.end(); ++k) {
    const AxisLoops loops = loops_of(nest, tiling, *k);
    if (loops.blocks > 1) continue;
    pace.extents[*k] = loops.extent;
    pace.origin[*k] = 0;
    count_in(*k, loops.tiles);
  }
  if (paced_by >= 0) count_in(paced_by, loops_of(nest, tiling, paced_by).whole_tiles());
  return pace;
}

// Of a sliding window only the leading edge is new: the rest was read for earlier tiles. A window 3 rows high
// that moves down by 1 has one new row. `start` is advanced to that edge.
Footprint new_data(const Access& access, const Nest& nest, Shape extents, Expr& start) {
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

// Each contiguous piece is walked evenly, so that every address is a constant away from one pointer.
void add_requests(const Access& access, const Footprint& footprint, const Expr& start, const Pace& pace,
                  std::vector<Prefetch>& requests) {
  const int64_t line = kCacheLineBytes / access.element_bytes;
  const int64_t contiguous = footprint.contiguous_elements();
  const int64_t pieces = footprint.elements() / contiguous;
  const int64_t step = ceil_div(contiguous, pace.passes);
  // Many short pieces are taken one in each pass instead, or each line would be requested again and again.
  const bool is_one_row_of_pieces = footprint.depth == (contiguous > 1 ? 2U : 1U);
  if (is_one_row_of_pieces && pieces <= pace.passes && ceil_div(contiguous, line) < pieces) {
    const Expr piece = start + min(pace.pass, pieces - 1) * footprint.runs().back().stride;
    for (int64_t within = 0; within < contiguous; within += line)
      requests.push_back({access.buffer, piece + within});
    return;
  }
  if (pieces * ceil_div(step, line) > kMaxRequestsAtOnce) return;

  for (int64_t piece = 0; piece < pieces; ++piece) {
    int64_t first = 0;
    int64_t rest = piece;
    for (const StridedRun& run : footprint.runs().subspan(contiguous > 1 ? 1 : 0)) {
      first += rest % run.count * run.stride;
      rest /= run.count;
    }
    for (int64_t within = 0; within < step; within += line) {
      requests.push_back({access.buffer, start + pace.pass * step + (first + within)});
    }
  }
}

// The loops over tiles that lie inside all those along which the weights change, the innermost first.
std::vector<int> sharing_axes(const Access& weights, const Nest& nest, const Tiling& tiling) {
  std::vector<int> numbers;
  for (const int k : std::views::reverse(tiling.order)) {
    if (weights.strides[k] != 0 && loops_of(nest, tiling, k).tiles_per_block > 1) break;
    if (weights.strides[k] == 0) numbers.push_back(k);
  }
  return numbers;
}

}  // namespace

std::optional<WeightStream> weight_stream_of(const Nest& nest, const Tiling& tiling) {
  WeightStream largest;
  for (const Access& access : nest.summary.accesses) {
    if (!access.is_packable || !access.in_reduction) continue;
    WeightStream stream{&access, access.element_bytes, access.element_bytes};
    for (int k = 0; k < nest.axis_count(); ++k) {
      if (access.strides[k] == 0) continue;
      stream.bytes *= nest.axes[k].extent;
      stream.panel_bytes *= k < nest.spatial_count ? tiling.tile[k] : nest.axes[k].extent;
    }
    if (stream.bytes > largest.bytes) largest = stream;
  }
  if (largest.bytes < kLeastWeightBytes) return std::nullopt;
  for (const int k : sharing_axes(*largest.access, nest, tiling))
    largest.uses_in_a_row *= loops_of(nest, tiling, k).tiles_per_block;
  return largest;
}

std::vector<Prefetch> requests_ahead(const PlannedNest& planned, const std::vector<Buffer>& buffers) {
  const Nest& nest = planned.nest;
  const Tiling& tiling = planned.tiling;
  const std::optional<WeightStream> stream = tiling.ahead ? weight_stream_of(nest, tiling) : std::nullopt;
  std::vector<Expr> loads = find_all(planned.general.term, Op::Load);
  std::erase_if(loads, [&](const Expr& load) { return buffers[load.id()].storage != Storage::Packed; });
  if (!stream || loads.empty()) return {};
  const Expr weights =
      std::ranges::max(loads, {}, [&](const Expr& load) { return buffers[load.id()].bytes(); });

  // Numbers the passes of all the tiles that share the panel.
  Expr pass = 0;
  int64_t passes = 1;
  const auto count_in = [&](int number) {
    const AxisLoops loops = loops_of(nest, tiling, number);
    const Expr counter = axis(counter_of(number));
    pass = pass + (loops.blocks > 1 ? counter % loops.tiles_per_block : counter) * passes;
    passes *= loops.tiles_per_block;
  };
  for (int k = nest.axis_count() - 1; k >= nest.spatial_count; --k) count_in(k);
  std::ranges::for_each(sharing_axes(*stream->access, nest, tiling), count_in);

  Indices panel_start(kTileAxisCount);
  for (int k = 0; k < nest.spatial_count; ++k) panel_start[counter_of(k)] = axis(counter_of(k));
  const int64_t element_bytes = stream->access->element_bytes;
  const int64_t lead_bytes = std::max(stream->uses_in_a_row > 1 ? stream->panel_bytes : 0, kLeastLeadBytes);
  const int64_t step = ceil_div(stream->panel_bytes / element_bytes, passes);
  const Expr first = substitute(weights.arg(0), panel_start) + lead_bytes / element_bytes + pass * step;
  std::vector<Prefetch> requests;
  for (int64_t within = 0; within < step && std::ssize(requests) < kMaxRequestsAtOnce;
       within += kCacheLineBytes / element_bytes)
    requests.push_back({weights.id(), first + within});
  return requests;
}

std::vector<Prefetch> prefetches_of(const PlannedNest& planned, const std::vector<Buffer>& buffers,
                                    int paced_by) {
  const Nest& nest = planned.nest;
  const Tiling& tiling = planned.tiling;
  std::vector<Prefetch> requests;
  if (tiling.prefetch == 0 || nest.spatial_count == 0) return requests;
  const int ahead_along = streaming_axis(nest, tiling);
  const Pace pace = pace_of(nest, tiling, ahead_along, paced_by);

  for (const Access& access : nest.summary.accesses) {
    // Only large buffers that are walked forwards at constant strides are requested, and never a band or a
    // constant that the tiling packs.
    const Buffer& buffer = buffers[access.buffer];
    const int64_t ahead = tiling.prefetch * tiling.tile[ahead_along] * access.strides[ahead_along];
    const bool is_regular =
        access.irregular_axes == 0 && std::ranges::all_of(access.strides, [](int64_t s) { return s >= 0; });
    const bool streams = buffer.bytes() >= kLeastStreamedBytes && buffer.storage != Storage::Band &&
                         !(tiling.pack && access.is_packable);
    if (!is_regular || !streams || ahead == 0 || ahead >= buffer.elements) continue;

    Expr start = axis(kBandAxis) * access.band_stride + access.first_offset + ahead;
    for (int k = 0; k < nest.spatial_count; ++k) start = start + pace.origin[k] * access.strides[k];
    const Footprint footprint = new_data(access, nest, pace.extents, start);
    add_requests(access, footprint, start, pace, requests);
  }
  return requests;
}

}  // namespace hone
