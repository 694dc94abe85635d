#pragma once

#include <vector>

#include "ir/model.h"

namespace hone {

// Offsets in a model's one arena, all on cache lines. Tensors that are never alive together share space.
struct ArenaPlan {
  std::vector<int64_t> memory_offsets;  // For each of the model's memories; 0 for those outside the arena.
  std::vector<int64_t>
      scratch_offsets;  // For each step: above all that is alive then, so that it can grow with the threads.
};

ArenaPlan plan_arena(const Model& model);

}  // namespace hone
