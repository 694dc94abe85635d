// The end of `hone tune` for a model: tasks are timed apart, on data that is already in the cache, and this
// is what a user will get.
#pragma once

#include "tools/cli/commands.h"
#include "tuner/search/limits.h"
#include "tuner/search/tune.h"

namespace hone {

// Times the model from the log, in turns with it under the fused groups that look faster and, if the limits
// leave time, with tasks back at their defaults. Logs the winner. `device` is as for `hone bench`.
void time_whole_model(const Workload& workload, Log& log, const TuneReport& report, const BuildCache& cache,
                      const Options& device, const Limits& limits, Result& result);

}  // namespace hone
