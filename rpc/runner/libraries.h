// Compiled models and task lists, loaded into the runner. Errors are std::runtime_error.
#pragma once

#include <optional>

#include "rpc/runner/kernels.h"
#include "rpc/runner/opencl.h"
#include "rpc/runner/shared_object.h"

namespace hone {

// Where a compiled library runs.
struct LibraryHome {
  int threads = 1;
  std::optional<std::string> gpu;         // Its name, for a library of OpenCL kernels.
  Messages* messages = nullptr;           // Must outlive the library.
  std::shared_ptr<ReceivedFile> weights;  // If those are a file.
};

// Goes through the public functions, as an application does. On a GPU, a whole model is timed by the wall
// clock, and its steps and a list's tasks by the device's.
std::unique_ptr<Code> load_library(const AddCode& request, const LibraryHome& home);

}  // namespace hone
