#include "schedules/access.h"

#include <algorithm>
#include <cstdlib>

#include "ir/targets/target.h"

namespace hone {

int64_t Footprint::elements() const {
  int64_t product = 1;
  for (const StridedRun& run : runs()) product *= run.count;
  return product;
}

Footprint footprint_of(const Access& access, std::span<const int64_t> extents) {
  Footprint result;
  size_t count = 0;
  for (size_t k = 0; k < extents.size(); ++k) {
    if (extents[k] > 1 && access.strides[k] != 0)
      result.storage.at(count++) = {extents[k], std::abs(access.strides[k])};
  }
  const std::span<StridedRun> unmerged(result.storage.data(), count);
  std::ranges::sort(unmerged, {}, &StridedRun::stride);
  // A run whose step lands within the finer run, or just past its end, only makes that run longer.
  for (const StridedRun run : unmerged) {
    StridedRun* finer = result.depth > 0 ? &unmerged[result.depth - 1] : nullptr;
    if (finer != nullptr && run.stride % finer->stride == 0 && run.stride / finer->stride <= finer->count) {
      finer->count += (run.count - 1) * (run.stride / finer->stride);
    } else {
      unmerged[result.depth++] = run;
    }
  }
  return result;
}

double bytes_touched(const Access& access, const Footprint& footprint) {
  int64_t span_bytes = access.element_bytes;
  double spans = 1;
  for (const StridedRun& run : footprint.runs()) {
    const int64_t stride_bytes = run.stride * access.element_bytes;
    // A gap of less than a line saves no line, so it counts as touched.
    if (spans == 1 && stride_bytes < span_bytes + kCacheLineBytes) {
      span_bytes += (run.count - 1) * stride_bytes;
    } else {
      spans *= static_cast<double>(run.count);
    }
  }
  return spans * static_cast<double>(round_up(span_bytes, kCacheLineBytes));
}

LanePattern lane_pattern(const Access& access, const Tiling& tiling) {
  if (tiling.vector_axis < 0 || access.strides[tiling.vector_axis] == 0) return LanePattern::Broadcast;
  if (tiling.pack && access.is_packable) return LanePattern::Dense;
  if (access.word_parts > 1) return LanePattern::Gather;
  if (((access.irregular_axes >> tiling.vector_axis) & 1U) != 0) return LanePattern::Gather;
  const int64_t stride = access.strides[tiling.vector_axis];
  if (stride == 1) return LanePattern::Dense;
  const bool shuffles = stride > 1 && stride <= kMaxShuffledStride && !access.is_store;
  return shuffles ? LanePattern::Strided : LanePattern::Gather;
}

}  // namespace hone
