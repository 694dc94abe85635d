// Tries each step that tuning takes on a device, with one small kernel, to tell which fails and what to do.
#pragma once

#include "requests/examination.h"
#include "requests/query.h"

namespace hone {

// The steps after one that fails are skipped. Having no OpenCL fails only if the destination is a GPU.
Examination examine(const Destination& destination);

}  // namespace hone
