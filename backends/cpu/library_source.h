// The C of a library for a CPU: the runtime, its tables and the public functions, as one translation unit.
#pragma once

#include <string>

#include "codegen/library/library.h"

namespace hone {

std::string list_source(const Library& library);
std::string model_source(const Library& library, const Model& model, const Weights& weights);

}  // namespace hone
