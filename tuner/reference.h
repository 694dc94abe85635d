// Candidates are compared with a plain kernel's output on the device. These checks are why that output is
// trusted.
#pragma once

#include <string>
#include <vector>

#include "ir/task.h"
#include "rpc/protocol.h"

namespace hone {

// Seeded inputs, to be tried in turn until the output is finite and not saturated.
std::vector<AddTask> inputs_to_try(const Task& task);

// For each output: its corners, the ends of each axis where tails lie, and seeded points between.
std::vector<Offsets> sample_points(const Task& task);

// Why agreeing with these outputs would prove nothing; empty if it would.
std::string weakness_of(const Task& task, const std::vector<OutputSummary>& outputs);

// Where the sampled outputs depart from the evaluator; empty if they do not.
std::string departure_from_evaluator(const Task& task, const AddTask& tensors,
                                     const std::vector<Offsets>& points,
                                     const std::vector<OutputSummary>& outputs);

}  // namespace hone
