// The public C header of a library, which is the same for every back end but for what it adds.
#pragma once

#include <string>

#include "codegen/library/library.h"

namespace hone {

// `model` is null for a task list. `further` are more declarations.
std::string library_header(const Library& library, const Model* model, std::string_view further);

}  // namespace hone
