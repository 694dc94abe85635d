#include "schedules/rewrites/border.h"

#include <algorithm>

#include "schedules/loops.h"

namespace hone {
namespace {

// The least slack anywhere in a tile, for any step of the reduction.
Guard at_worst(const Nest& nest, const Tiling& tiling, const Guard& guard) {
  Guard worst{guard.condition, {.constant = guard.slack.constant}};
  for (const Affine::Term& term : guard.slack.terms) {
    const int number = term.atom.id();
    const bool is_reduced = number >= nest.spatial_count && number != kBandAxis;
    const int64_t covered =
        number == kBandAxis ? 1 : (is_reduced ? nest.axes[number].extent : tiling.tile[number]);
    worst.slack.constant += std::min<int64_t>(term.coefficient, 0) * (covered - 1);
    if (!is_reduced) worst.slack.terms.push_back(term);
  }
  return worst;
}

// The axis that a guard limits, or -1 if it takes several.
int sole_axis(const Guard& guard) {
  return guard.slack.terms.size() == 1 ? guard.slack.terms[0].atom.id() : -1;
}

// How many whole tiles along an axis satisfy all the guards that limit that axis alone.
int64_t clear_tiles(const std::vector<Guard>& guards, const AxisLoops& loops, int number) {
  Interval clear = indices_of(loops.extent / loops.tile);
  for (const Guard& guard : guards) {
    if (sole_axis(guard) != number) continue;
    const int64_t step = guard.slack.terms[0].coefficient * loops.tile;
    if (step > 0) clear.lo = std::max(clear.lo, ceil_div(-guard.slack.constant, step));
    if (step < 0) clear.hi = std::min(clear.hi, floor_div(guard.slack.constant, -step));
  }
  return std::max<int64_t>(clear.extent(), 0);
}

// With one tile along an axis and the reduction unrolled, each copy of the guard is a constant.
bool folds_when_unrolled(const Nest& nest, const Tiling& tiling, const Guard& guard) {
  return std::ranges::all_of(guard.slack.terms, [&](const Affine::Term& term) {
    const int number = term.atom.id();
    return number != kBandAxis && loops_of(nest, tiling, number).whole_tiles() == 1;
  });
}

}  // namespace

Interior interior_of(const Nest& nest, const Tiling& tiling) {
  Interior interior;
  if (nest.summary.guards.empty()) return interior;
  std::vector<Guard> worst;
  worst.reserve(nest.summary.guards.size());
  for (const Guard& guard : nest.summary.guards) worst.push_back(at_worst(nest, tiling, guard));

  std::vector<bool> has_no_clear_tile(kBandAxis + 1);
  for (int number = 0; number < nest.spatial_count; ++number) {
    if (std::ranges::count(worst, number, sole_axis) == 0) continue;
    const AxisLoops loops = loops_of(nest, tiling, number);
    const int64_t clear = clear_tiles(worst, loops, number);
    has_no_clear_tile[number] = clear == 0;
    if (clear > 0) interior.share *= static_cast<double>(clear) / static_cast<double>(loops.tiles);
  }
  for (size_t k = 0; k < worst.size(); ++k) {
    const int number = sole_axis(worst[k]);
    if (!worst[k].slack.terms.empty() && (number < 0 || !has_no_clear_tile[number])) {
      interior.guards.push_back(worst[k]);
    } else if (!folds_when_unrolled(nest, tiling, nest.summary.guards[k])) {
      interior.keeps_guards = true;
    }
  }
  return interior;
}

}  // namespace hone
