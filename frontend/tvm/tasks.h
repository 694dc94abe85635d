// Imports the task lists that TVM's auto_scheduler prints. A dump has each task's statements, such as
//
//   placeholder = PLACEHOLDER [1, 512]
//   placeholder = PLACEHOLDER [1000, 512]
//   T_dense(i, j) += (placeholder[i, k]*placeholder[j, k])
//
// but no types, no extents of stages, and no unique names. dump.h finds the statements, stages.h parses them
// and resolves the names, and shapes.h infers the extents.
#pragma once

#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

// Rebuilds the tasks of an auto_scheduler dump (docs/from-tvm.md). One that the dump does not determine is
// listed as skipped; a damaged statement throws SyntaxError.
std::vector<ListedTask> parse_tvm_tasks(std::string_view text, std::string_view file);

}  // namespace hone
