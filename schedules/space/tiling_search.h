// Ways to pick a tiling for one nest. All results are within the limits of knobs.h.
#pragma once

#include <functional>

#include "schedules/space/space.h"

namespace hone {

// A deterministic local search. For each vector axis, it costs every register tile of some vectors by some
// rows along one other axis, and descends from the cheapest few, one knob at a time.
Tiling cheapest_tiling(const Nest& nest, const Target& target,
                       const std::function<double(const Tiling&)>& cost);

// Draws every knob in turn, and starts again if the result breaks the limits. Falls back on scalar code.
Tiling random_tiling(const Nest& nest, const Target& target, Rng& rng);

// Turns a knob or two; gives `parent` back if that keeps breaking the limits.
Tiling mutated_tiling(const Nest& nest, const Tiling& parent, const Target& target, Rng& rng);

// All that are one knob away.
std::vector<Tiling> neighbouring_tilings(const Nest& nest, const Tiling& parent, const Target& target);

// Sets each knob as near as it goes to a tiling of another nest with as many axes. Gives nothing if the
// result breaks the limits.
std::optional<Tiling> nearest_tiling(const Nest& nest, const Tiling& other, const Target& target);

}  // namespace hone
