// The end of `hone tune` for a model: tasks are timed apart, on data that is already in the cache, and this
// is what a user will get.
#pragma once

#include "tools/cli/commands.h"
#include "tuner/tune.h"

namespace hone {

// Times the model from the log. Where fused groups look faster, it is timed in turns with and without them,
// and the winner is logged. `device` names the device as `hone bench` would.
void time_whole_model(const Workload& workload, Log& log, const TuneReport& report, const BuildCache& cache,
                      const Options& device, Result& result);

}  // namespace hone
