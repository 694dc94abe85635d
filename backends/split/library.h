// One library for a model that is split between a CPU and a GPU.
#pragma once

#include "backends/split/placement.h"
#include "codegen/library/library.h"

namespace hone {

// As NativeBackend::emit(). `model` is placed_on_both(), and each library has code for its own steps.
Files emit_split(const Library& cpu, const Library& gpu, const Model& model,
                 const std::vector<Transfer>& transfers, bool with_readable_code);

}  // namespace hone
