// A task is timed apart, with all its data in the cache. Within a model its weights may be cold and its input
// in another core's cache, and then its best schedule may lose to the default.
#pragma once

#include <map>
#include <string>

#include "ir/model.h"
#include "ir/records.h"
#include "tuner/measure/paired_timing.h"

namespace hone {

struct Override {
  std::string loser;     // Only this schedule is overridden, never one that is found later.
  std::string schedule;  // It has been verified.
};

// By task key.
using Overrides = std::map<std::string, Override>;

// Those under which a task's steps are clearly faster. Both times are by step, from the same rounds.
Overrides those_that_gain(Overrides overrides, const Workload& workload, const RoundTimes& without,
                          const RoundTimes& with);

// They are kept with the model's final round.
std::string details_of(const Overrides& overrides);
Overrides overrides_in(const FinalRound& round);

}  // namespace hone
