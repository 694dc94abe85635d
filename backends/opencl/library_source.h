// The C of a task list or a model that is compiled for OpenCL.
#pragma once

#include <string>

#include "codegen/library/library.h"
#include "codegen/library/weights.h"

namespace hone {

// What the C starts with.
constexpr std::string_view kGpuRuntime = R"(
#define HONE_LINKAGE static
#include "gpu.c"
#include "gpu_launch.c"
#include "gpu_library.c"
#include "gpu_program.c"
#include "opencl_api.c"
)";

// The source takes gpu_program() from this file.
constexpr const char* kProgramFile = "program";

// The OpenCL C of all entries. A model's constants are packed already, so it needs no kernels for that.
std::string gpu_program(const Library& library, const Model* model, bool packs);

// The runtime, the table of launches and the public functions. Both throw InputError at 4 GiB of memory.
std::string gpu_list_source(const Library& library);
std::string gpu_model_source(const Library& library, const Model& model, const Weights& weights);

// The same up to `gpu_table`, a hone_gpu_table of the model's steps on OpenCL.
std::string gpu_table_source(const Library& library, const Model& model, const Weights& weights,
                             std::string_view weights_file);

}  // namespace hone
