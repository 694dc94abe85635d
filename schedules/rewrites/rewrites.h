// Choices of algorithm: they turn one stage into several, which are then scheduled like any others.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/task.h"
#include "schedules/schedule.h"

namespace hone {

struct RewrittenTask {
  Task task;
  std::vector<std::string> stages;  // For each tensor, its key in a schedule; empty for inputs.
  Structure applied;                // The algorithms requested that could be met.
  std::set<int> bfloat_operands;  // The tensors that dot products round anyway, and that are best stored so.

  // Appends a helper of the stage being rewritten, and gives its position.
  int add(Tensor helper, const std::string& stage, const std::string& suffix);
};

// For a helper of floats. Those of dense storage, but for the dimension `rows` and those outside it: its rows
// start on cache lines, an odd number apart, so that they spread over all sets of a cache.
Shape padded_strides(const Shape& shape, size_t rows);

// A stage takes at most one rewrite: the first of Winograd, a split, a dot form, a copied operand and a table
// that is requested and fits. Its helpers come before it, with keys such as "s1_data", and the stage keeps
// its own key.
RewrittenTask apply_rewrites(const Task& task, const Structure& requested);

}  // namespace hone
