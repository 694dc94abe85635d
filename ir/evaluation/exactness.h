// Where two right implementations may differ.
#pragma once

#include "ir/task.h"

namespace hone {

// Whether the float rules let the stage round in more than one way, as a sum or a transcendental function
// may.
bool rounds_freely(const Tensor& stage);

// By how much an integer output may differ: 0, but 1 for a narrow type in a task that rounds freely.
int64_t steps_allowed(const Task& task, const Tensor& output);

inline bool is_within_steps(int64_t a, int64_t b, int64_t steps) {
  return a == b || (steps > 0 && a - b <= steps && b - a <= steps);
}

}  // namespace hone
