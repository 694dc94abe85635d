// The geometry of what an access touches.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "schedules/program.h"

namespace hone {

// Evenly spaced points.
struct StridedRun {
  int64_t count = 1;
  int64_t stride = 1;  // In elements.
};

// A set of elements as nested runs, the finest first. It has no heap part, as the cost model makes very many.
struct Footprint {
  std::array<StridedRun, kBandAxis + 1> storage;
  size_t depth = 0;

  std::span<const StridedRun> runs() const { return {storage.data(), depth}; }
  int64_t elements() const;
  int64_t contiguous_elements() const { return depth > 0 && storage[0].stride == 1 ? storage[0].count : 1; }
};

// What `access` touches while each axis covers `extents` of its values. Overlaps, as of a sliding window and
// the axis it slides along, count once.
Footprint footprint_of(const Access& access, std::span<const int64_t> extents);

// The same in whole cache lines.
double bytes_touched(const Access& access, const Footprint& footprint);

// How the lanes of a vector along an axis reach memory.
enum class LanePattern : uint8_t { Broadcast, Dense, Strided, Gather };

constexpr int64_t kMaxShuffledStride = 4;  // Up to here a strided vector is a dense load and a shuffle.

LanePattern lane_pattern(const Access& access, const Tiling& tiling);

}  // namespace hone
