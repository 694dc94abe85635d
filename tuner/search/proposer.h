// Picks the candidates that are worth a measurement.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "cost_model/learned_model.h"
#include "requests/tuning.h"
#include "schedules/space/space.h"

namespace hone {

struct Proposal {
  ScheduledTask scheduled;
  Features features;
  double predicted_log_time = 0;
};

// Evolves a population from `parents` (the best measured) and random samples, and gives up to `count` that
// are not in `tried`. Gives none only when it finds nothing new. Up to half of them are `warm_starts`,
// whatever their rank.
std::vector<Proposal> propose(Space& space, Ranker ranker, const LearnedModel& model,
                              const std::vector<ScheduledTask>& parents,
                              std::vector<ScheduledTask> warm_starts, const std::set<Schedule>& tried,
                              size_t count, Rng& rng);

}  // namespace hone
