// What earlier runs measured, in the form that the search and the model use.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cost_model/learned_model.h"
#include "db/log.h"
#include "schedules/space/space.h"
#include "tuner/search/warm_starts.h"

namespace hone {

Space make_space(const Task& task, const Setting& setting);

// Nothing if the text does not parse or fit, as when a later Hone wrote it.
std::optional<ScheduledTask> logged_schedule(Space& space, const std::string& configuration);

struct Measured {
  ScheduledTask scheduled;
  double relative_time = 0;
};

// The trials that succeeded with today's generator.
std::vector<Measured> measured_among(Space& space, const std::vector<Trial>& trials);

// Teaches the model the latest trials of the logged tasks that are not in `except`, up to a fixed total, and
// notes their winners.
void learn_from_log(const Log& log, const Setting& setting, const std::set<std::string>& except,
                    LearnedModel& model, WarmStarts& warm_starts);

}  // namespace hone
