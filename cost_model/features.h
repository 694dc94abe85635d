// A scheduled task as rows of numbers for the learned model.
#pragma once

#include <vector>

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// Features are recomputed from a logged schedule, never stored. None names an operator: what is learned
// carries across tasks. After a change to them or to a prior, run tools/train-cost-model.
struct NestFeatures {
  double prior_cycles = 0;
  std::vector<float> values;  // Equally many for every nest on a target.
};

// What the learned model sees of a candidate: each nest that matters. A row has the task as a whole, then the
// tile, the accesses and the terms of the prior's estimate.
struct Features {
  double prior_cycles = 0;  // Of all nests.
  std::vector<NestFeatures> nests;
};

// It needs no generated code.
Features features_of(const ScheduledTask& scheduled, const Target& target);

}  // namespace hone
