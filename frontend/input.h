// The one extraction that listing, tuning and compiling share.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

// Reads a task list, Hone's own or TVM's; the contents tell which. Throws InputError, also when it has no
// task.
std::vector<ListedTask> load_tasks(const std::filesystem::path& file);

// The same from a file's bytes; `file` names it in messages.
std::vector<ListedTask> tasks_from_bytes(std::string_view bytes, std::string_view file);

}  // namespace hone
