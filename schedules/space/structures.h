// The structural half of the space: which other placements and algorithms are worth trying for a task.
#pragma once

#include <vector>

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// Requests for lower() that differ from a program's structure in one decision. Not all of them can be met.
struct StructureChanges {
  std::vector<Structure> placements;  // Inlining, merging, and bands for a part of the task.
  std::vector<Structure> streams;     // Bands under the last stage, for all others.
  std::vector<Structure> splits;
  std::vector<Structure> dots;  // Any form that the target has is better than none.
  std::vector<Structure> winograd;
  std::vector<Structure> copies;
  std::vector<Structure> tables;  // Any is better than none.
};

// `program` must be a lowering of `task`.
StructureChanges changes_of(const Task& task, const Program& program, const Target& target);

}  // namespace hone
