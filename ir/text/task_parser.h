// From the text form to validated tasks; printer.h goes the other way.
#pragma once

#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

// Reads the task language (docs/task-language.md). Throws SyntaxError with `file`, the line and the column.
std::vector<ListedTask> parse_task_list(std::string_view text, std::string_view file);

// The same, for text that holds exactly one task.
Task parse_task(std::string_view text);

}  // namespace hone
