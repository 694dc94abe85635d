#include "tuner/search/warm_starts.h"

#include <cmath>

namespace hone {

void WarmStarts::add(const std::string& key, const Space& space, const ScheduledTask& winner) {
  const auto [entry, is_new] = winners_.try_emplace(key);
  if (is_new) entry->second.plain_nest = main_nest(*space.plain_schedule().program);
  entry->second.winner = winner;
}

std::vector<ScheduledTask> WarmStarts::for_task(const std::string& key, Space& space) const {
  constexpr size_t kMostWarmStarts = 4;
  const Nest nest = main_nest(*space.plain_schedule().program);
  std::multimap<double, const ScheduledTask*> nearest_first;
  for (const auto& [other_key, warm_start] : winners_) {
    const double distance = distance_between(nest, warm_start.plain_nest);
    if (other_key != key && std::isfinite(distance)) nearest_first.emplace(distance, &warm_start.winner);
  }
  std::vector<ScheduledTask> adapted;
  for (auto next = nearest_first.begin(); next != nearest_first.end() && adapted.size() < kMostWarmStarts;
       ++next)
    adapted.push_back(space.adapted(*next->second));
  return adapted;
}

}  // namespace hone
