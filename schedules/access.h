// The geometry of what an access touches: which elements, how many cache lines, and how a vector reaches
// them. The schedule rules, the priors and the prefetcher all reason from this, never from operators' names.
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
// the axis it slides along, count once. For example, in[x + k] over 8 values of x and 3 of k is one run of 10
// elements, not 24.
Footprint footprint_of(const Access& access, std::span<const int64_t> extents);

// The bytes of the cache lines that a footprint covers, if each contiguous piece starts on a line.
double bytes_touched(const Access& access, const Footprint& footprint);

// How the lanes of a vector reach memory: all at one element, at neighbours, at a small constant stride, or
// each on its own. For a store, Gather means a scatter.
enum class LanePattern : uint8_t { Broadcast, Dense, Strided, Gather };

constexpr int64_t kMaxShuffledStride = 4;  // Up to here a strided vector is a dense load and a shuffle.

// The pattern along the tiling's vector axis, after any packing. In scalar code every access is a Broadcast.
LanePattern lane_pattern(const Access& access, const Tiling& tiling);

}  // namespace hone
