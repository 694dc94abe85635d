// Which target runs each operator of a model's file.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"

namespace hone {

// Where one operator ended up.
struct Offload {
  Layer layer;
  std::string target;  // Empty if it was folded away.
  // What took it: one of Hone's tasks by its index, or one of an NPU's parts, from 1. Else 0.
  int task = 0;
  int step = 0;        // Counts the uses of tasks, or the parts, from 1.
  std::string reason;  // Why it fell back or was folded.
  int64_t cycles = 0;  // These two are Vela's estimates.
  int64_t sram_bytes = 0;
};

// The number and total size of the tensors that one target writes and another reads, in one run. Inputs and
// outputs lie with the CPU.
struct Crossings {
  int64_t count = 0;
  int64_t bytes = 0;
};

struct Offloads {
  std::vector<Offload> operators;  // All of the file's, in its order.
  Crossings crossings;
};

// For Hone's own code, which runs all of a model on one target. In a task list, each task counts as an
// operator.
Offloads offloads_of(const Workload& workload, std::string_view target);

}  // namespace hone
