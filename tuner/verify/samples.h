// Real inputs for a model's tasks, from real inputs for the model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/model.h"
#include "support/error.h"

namespace hone {

// By task key: the storage of each of its inputs.
using TaskSamples = std::map<std::string, std::vector<Bytes>>;

// What each task reads when the model first runs it, by the evaluator. Throws OutOfTime past `cutoff`. The
// workload must be a model, and `inputs` has the storage of each of its inputs.
TaskSamples samples_in(const Workload& workload, const std::vector<std::string>& inputs, Deadline cutoff);

}  // namespace hone
