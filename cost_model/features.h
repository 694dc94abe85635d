// A scheduled task as a row of numbers for the learned model.
#pragma once

#include <vector>

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// What the learned model sees of a candidate. Features are recomputed from a logged schedule, never stored,
// so they can change freely between releases. None names an operator: what is learned carries across tasks.
struct Features {
  double prior_cycles = 0;
  std::vector<float> values;  // Equally many for every candidate of a target.
};

// The row describes the task as a whole, then its costliest nest (the tile, the accesses and the terms of the
// prior's estimate), then the second costliest in brief. It needs no generated code.
Features features_of(const ScheduledTask& scheduled, const Target& target);

}  // namespace hone
