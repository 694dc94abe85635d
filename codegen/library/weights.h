// A model's constants, packed at compile time into the one block that its library holds.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "schedules/plan.h"
#include "support/blob.h"

namespace hone {

struct StepWeights {
  int64_t packed_offset = 0;
  std::vector<int64_t>
      argument_offsets;  // Of the constants that its kernel reads as they are; 0 for other arguments.
};

struct Weights {
  Blob block;  // Each piece starts on a cache line, and equal pieces are held once.
  std::vector<StepWeights> steps;
};

// `plans` has one for each task. Packing is evaluated, not run, so it needs no device. Throws InputError past
// 2 GiB.
Weights pack_weights(const Model& model, const std::vector<const KernelPlan*>& plans);

}  // namespace hone
