// The tilings worth trying for one nest, as knobs that each take a few values. The values follow from the
// nest's access patterns and the target's limits.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// One decision of a tiling. Each kind sets the field of Tiling that has its name, except Innermost, which
// moves one axis to the end of Tiling::order.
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
    Ahead,
    Matrix,
    Group,
    Local,
    Image,
    DataImage,
    Share
  };
  Kind kind;
  int axis = 0;  // For Tile and Block; for Group, a dimension of the grid.
};

// In an order in which each knob's values depend only on those before it.
std::vector<Knob> knobs_of(const Nest& nest, const Target& target);

// The values worth trying, given the rest of `tiling`. Never empty. A flag is 0 or 1.
std::vector<int64_t> values_of(Knob knob, const Nest& nest, const Tiling& tiling, const Target& target);

// The knob's present value.
int64_t value_of(Knob knob, const Tiling& tiling);

// Sets a knob and adjusts those that depend on it, so that tilings with equal code are equal values. A new
// vector axis starts the lanes and all tile sizes afresh. The result may break is_within_limits().
Tiling with_knob(Tiling tiling, Knob knob, int64_t value, const Nest& nest, const Target& target);

// About how many instructions the nest's code has.
double code_size(const Nest& nest, const Tiling& tiling);

// Whether the accumulators fit the registers and the code is small enough to build quickly. A tile no larger
// than the nest's periods always passes, so that every nest has a tiling. A work group must also be no larger
// than the GPU allows.
bool is_within_limits(const Nest& nest, const Tiling& tiling, const Target& target);

}  // namespace hone
