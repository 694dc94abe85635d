// Operator fusion: decides which stages share a task, and so which tensors are passed in memory between
// steps.
#pragma once

#include "frontend/passes/placement.h"

namespace hone {

// For each node, whether a task ends with it. Every other stage is read within one task only, and is part of
// it.
//
// A task has at most one core, a reduction that reuses its operands. The core takes in its padding, and the
// stages after it for as long as they keep its size and nothing else needs them: bias, residuals,
// activations. Other stages join the task that reads them.
std::vector<bool> choose_task_ends(const Graph& graph, const Placements& placed);

}  // namespace hone
