#include "tuner/precedents.h"

#include <algorithm>
#include <cmath>

namespace hone {

void Precedents::add(const std::string& key, const Space& space, const ScheduledTask& winner) {
  const auto [entry, is_new] = precedents_.try_emplace(key);
  if (is_new) entry->second.plain_nest = main_nest(*space.plain_schedule().program);
  entry->second.winner = winner;
}

std::vector<ScheduledTask> Precedents::for_task(const std::string& key, Space& space) const {
  constexpr size_t kMostPrecedents = 4;
  const Nest nest = main_nest(*space.plain_schedule().program);
  std::multimap<double, const ScheduledTask*> nearest_first;
  for (const auto& [other_key, precedent] : precedents_) {
    const double distance = distance_between(nest, precedent.plain_nest);
    if (other_key != key && std::isfinite(distance)) nearest_first.emplace(distance, &precedent.winner);
  }
  std::vector<ScheduledTask> adapted;
  for (auto next = nearest_first.begin(); next != nearest_first.end() && adapted.size() < kMostPrecedents;
       ++next)
    adapted.push_back(space.adapted(*next->second));
  return adapted;
}

}  // namespace hone
