// From a log's records to a split of a model, with the reason for each step.
#pragma once

#include <string>
#include <vector>

#include "backends/split/placement.h"
#include "db/log.h"
#include "tuner/lookup/lookup.h"

namespace hone {

// Under the GPU's setting.
void add_hand_overs(Log& log, const Setting& gpu, const HandOverTimes& times);

struct SplitPlan {
  GpuSteps on_gpu;
  std::vector<std::string> reasons;
  double ms = 0;  // From the times of its parts; 0 if some are unknown.
};

// A step stays on the CPU unless the log has its times on both, and those of hand-overs. `log` may be null.
SplitPlan plan_split(const Workload& workload, const Log* log, const ChosenSetting& cpu,
                     const ChosenSetting& gpu);

Offloads offloads_of(const Workload& workload, const SplitPlan& plan);

}  // namespace hone
