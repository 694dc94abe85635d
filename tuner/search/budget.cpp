#include "tuner/search/budget.h"

#include <algorithm>
#include <tuple>

namespace hone {
namespace {

// The roofline is itself measured, and Winograd's algorithm can beat it, so some hope always remains.
constexpr double kLeastHope = 0.05;
constexpr double kTrialsToHalveHope = 12;

// A greedy rule, by the latency that a second of tuning may save:
//
//     promise  = weight * headroom / (fatigue * seconds per trial)
//     headroom = max(best - roofline, 0.05 * best)
//     fatigue  = 1 + (trials since the last gain + trials / 4) / 12
//
// A task at 3 ms with a roofline of 1 ms, whose 48 trials brought no gain in the last 12, has a headroom of 2
// ms and a fatigue of 3. Fatigue grows with every trial, so even a task that keeps gaining gives way to
// others in time. Tuples compare in order, so the two flags outrank the number.
auto promise_of(const Prospect& prospect) {
  const double headroom_ms = std::max(prospect.best_ms - prospect.roofline_ms, kLeastHope * prospect.best_ms);
  const double fatigue =
      1 + (static_cast<double>(prospect.trials_since_gain) + 0.25 * static_cast<double>(prospect.trials)) /
              kTrialsToHalveHope;
  return std::tuple(
      !prospect.is_exhausted, prospect.trials == 0,
      static_cast<double>(prospect.weight) * headroom_ms / (fatigue * prospect.seconds_per_trial));
}

}  // namespace

std::optional<size_t> most_promising(std::span<const Prospect> prospects) {
  const auto best = std::ranges::max_element(prospects, {}, promise_of);
  if (best == prospects.end() || best->is_exhausted) return std::nullopt;
  return best - prospects.begin();
}

bool has_levelled_off(double best_ms, double roofline_ms, int64_t trials_since_gain) {
  constexpr int64_t kPatienceAtRoofline = 100;
  constexpr int64_t kPatience = 600;
  return trials_since_gain >= (best_ms <= (1 + kLeastHope) * roofline_ms ? kPatienceAtRoofline : kPatience);
}

}  // namespace hone
