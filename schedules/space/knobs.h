// The tilings worth trying for one nest, as knobs that each take a few values. The values follow from the
// nest's access patterns and the target's limits.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

struct Knob {
  enum class Kind : uint8_t {
    VectorAxis,
    Lanes,
    Tile,
    Block,
    Innermost,
    Shift,
    Pack,
    Parallel,
    Prefetch,
    Group,
    Local
  };
  Kind kind;
  int axis = 0;  // For Tile and Block; for Group, a dimension of the grid.
};

// In an order in which each knob's values depend only on those before it.
std::vector<Knob> knobs_of(const Nest& nest, const Target& target);

// Never empty.
std::vector<int64_t> values_of(Knob knob, const Nest& nest, const Tiling& tiling, const Target& target);

int64_t value_of(Knob knob, const Tiling& tiling);

// Sets a knob and adjusts those that depend on it, so that tilings with equal code are equal values.
Tiling with_knob(Tiling tiling, Knob knob, int64_t value, const Nest& nest, const Target& target);

// About how many instructions the nest's code has.
double code_size(const Nest& nest, const Tiling& tiling);

// Whether the accumulators fit the registers and the code is small enough to build quickly.
bool is_within_limits(const Nest& nest, const Tiling& tiling, const Target& target);

}  // namespace hone
