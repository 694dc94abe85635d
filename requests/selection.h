// Choosing tasks by their indices. Both functions throw InputError.
#pragma once

#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

// The indices that "3", "1,4" or "2-5" names, rising; each must be in `available`. An empty text names them
// all.
std::vector<int> parse_task_selection(std::string_view text, const std::vector<int>& available);

void keep_selected(std::vector<ListedTask>& tasks, std::string_view selection);

}  // namespace hone
