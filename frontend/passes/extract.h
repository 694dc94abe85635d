#pragma once

#include "ir/graph.h"
#include "ir/model.h"

namespace hone {

// Runs the graph passes and cuts the model into tasks. Equal ones are merged, with a weight. Throws
// InputError for a task that is past Hone's limits.
Workload extract_tasks(Graph graph);

}  // namespace hone
