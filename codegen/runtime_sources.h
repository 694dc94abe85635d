#pragma once

#include <map>
#include <string_view>

namespace hone {

// The files of runtime/, by name.
std::map<std::string_view, std::string_view> runtime_sources();

}  // namespace hone
