// What a kernel's object needs around it on each target.
#pragma once

#include <string>
#include <vector>

#include "ir/target.h"

namespace hone {

// Takes into the object the helper functions that the instruction set makes it call, as local ones. `defined`
// are its global symbols.
std::string with_helpers(std::string object, const Isa& isa, const std::vector<std::string>& defined);

// As link_shared(). For Android it names libc.so as needed, since that loader looks only where it is told.
std::string link_for(const Isa& isa, std::vector<std::string> objects, const std::string& soname,
                     const std::vector<std::string>& exported, bool uses_dlopen = false);

}  // namespace hone
