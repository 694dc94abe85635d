// From an imported graph to the tasks that are tuned, and the steps that call them.
#pragma once

#include "ir/graph.h"
#include "ir/model.h"

namespace hone {

// Runs the graph passes and cuts the model into tasks. Tasks with equal keys are merged, and the weight
// counts their steps. Each task has one output, which is its step's last argument. Throws InputError for a
// task that is past Hone's limits.
Workload extract_tasks(Graph graph);

}  // namespace hone
