// The C of a compiled task list.
#pragma once

#include "codegen/library/library.h"

namespace hone {

std::string list_header(const Library& library);

// The runtime, the table of tasks and the public functions, as one translation unit.
std::string list_driver(const Library& library);

}  // namespace hone
