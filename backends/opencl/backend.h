// GPUs, and whatever else has an OpenCL driver: kernels are OpenCL C, which the driver builds on the device.
#pragma once

#include "backends/native/backend.h"

namespace hone {

const NativeBackend& opencl_backend();

}  // namespace hone
