// Writes the task language. Parsing the text gives the same task again.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/task.h"

namespace hone {

std::string_view to_text(Role role);
std::string_view to_text(Reduce reduce);

// `expr` with the tensor names of `task` and the axis names of `stage`.
std::string to_text(const Expr& expr, const Task& task, const Tensor& stage);

std::string to_text(const Task& task, int64_t weight = 1);

// The text with inputs first, names made from positions and no value ranges. Stored logs are keyed on its
// hash, so it must never change for a task that can be written today.
std::string canonical_text(const Task& task);

}  // namespace hone
