// CPUs: kernels are objects from Halide and LLVM, which run on a pool of pinned threads.
#pragma once

#include "backends/native/backend.h"

namespace hone {

const NativeBackend& cpu_backend();

}  // namespace hone
