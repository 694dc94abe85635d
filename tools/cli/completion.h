#pragma once

#include <map>
#include <string>
#include <vector>

namespace hone {

// The flags and commands that may follow each command, such as "hone log".
using Completions = std::map<std::string, std::vector<std::string>>;

std::string completion_script(const Completions& completions);

}  // namespace hone
