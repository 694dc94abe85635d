// The end of tuning a model: a contest among ways to build all of it.
#pragma once

#include "ir/model.h"
#include "tuner/search/tune.h"

namespace hone {

// Times the model from the log, in turns with it under the fused groups that look faster and, if the limits
// leave time, with tasks back at their defaults. Logs the winner.
ModelTiming time_whole_model(const Workload& workload, Log& log, const TuneReport& report,
                             const BuildCache& cache, const Destination& device, const Limits& limits,
                             const Listener& listener);

}  // namespace hone
