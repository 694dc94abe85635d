// Shape inference for TVM dumps, which print the shapes of inputs but not the extents of any stage's axes.
#pragma once

#include <string>
#include <vector>

#include "ir/task.h"

namespace hone {

// Fills in the extents that a TVM dump leaves out, from the accesses and from those that are already set,
// such as the outputs'. Adds what rests on a convention to `notes`. Throws Unrecoverable if an extent stays
// open.
void infer_tvm_shapes(Task& task, std::vector<std::string>& notes);

}  // namespace hone
