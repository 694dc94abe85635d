// A model's constants, packed at compile time into the one block that its library holds.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "schedules/plan.h"
#include "support/blob.h"

namespace hone {

// Where one step's constants lie, as byte offsets in Weights::block.
struct StepWeights {
  int64_t packed_offset = 0;
  // For each argument: that of a constant which the kernel reads unpacked, and otherwise 0.
  std::vector<int64_t> argument_offsets;
};

struct Weights {
  Blob block;                      // Each piece starts on a cache line, and equal pieces are held once.
  std::vector<StepWeights> steps;  // One for each of the model's steps.
  std::string
      fingerprint;  // The text that the block ends in if it is a file of its own, and otherwise empty.
};

// `plans` has one for each step, or null for a step to leave out. The packing nests are evaluated on the
// host, not run as code, so this needs no device. Weights that no library could hold are for a file, whether
// that is wanted or not. Throws Failure if the block's temporary file cannot be written.
Weights pack_weights(const Model& model, const std::vector<const KernelPlan*>& plans, bool wants_file);

}  // namespace hone
