// The C that is written for each library. A user's names appear in it only inside escaped string literals, or
// where validation has shown them to be plain words.
#pragma once

#include <string>

#include "codegen/library.h"

namespace hone {

std::string header_source(const Library& library);

// The runtime, the table of tasks and the public functions, as one translation unit.
std::string driver_source(const Library& library);

}  // namespace hone
