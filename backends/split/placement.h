// Which of a model's steps to run on the CPU, and which on the GPU. The two take turns, so their times add
// up.
#pragma once

#include <vector>

#include "ir/model.h"
#include "rpc/protocol.h"

namespace hone {

// Infinite on a processor that has no kernel for the step, which must not be the CPU.
struct StepTimes {
  double cpu_ms = 0;
  double gpu_ms = 0;
};

// For each step, whether it runs on the GPU.
using GpuSteps = std::vector<bool>;

// A whole memory, copied from one processor's arena to the other's.
struct Transfer {
  size_t before_step = 0;  // The number of steps, for one after the last.
  int memory = 0;
  bool is_to_gpu = false;
};

// All of these take a model as it is extracted, whose inputs and outputs lie with the CPU. This gives them in
// order.
std::vector<Transfer> transfers_for(const Model& model, const GpuSteps& on_gpu);

double split_ms(const Model& model, const GpuSteps& on_gpu, const std::vector<StepTimes>& times,
                const HandOverTimes& hand_overs);

// The one with the least split_ms(). That is exact unless more than 7 tensors are alive at once.
GpuSteps fastest_split(const Model& model, const std::vector<StepTimes>& times,
                       const HandOverTimes& hand_overs);

// Its partitions follow `on_gpu`, and its inputs and outputs have copies in the arena.
Model placed_on_both(const Model& model, const GpuSteps& on_gpu);

}  // namespace hone
