// The C of a task list or a model that is compiled for OpenCL.
#pragma once

#include <string>

#include "codegen/library/library.h"
#include "codegen/library/weights.h"

namespace hone {

// The source takes gpu_program() from this file.
constexpr const char* kProgramFile = "program";

// The OpenCL C of all entries. A model's constants are packed already, so it needs no kernels for that.
std::string gpu_program(const Library& library, const Model* model, bool packs);

// The runtime, the table of launches and the public functions. Both throw InputError at 4 GiB of memory.
std::string gpu_list_source(const Library& library);
std::string gpu_model_source(const Library& library, const Model& model, const Weights& weights);

}  // namespace hone
