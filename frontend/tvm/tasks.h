#pragma once

#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

// Rebuilds the tasks of an auto_scheduler dump (docs/from-tvm.md). One that the dump does not determine is
// listed as skipped; a damaged statement throws SyntaxError.
std::vector<ListedTask> parse_tvm_tasks(std::string_view text, std::string_view file);

}  // namespace hone
