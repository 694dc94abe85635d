#pragma once

#include "rpc/protocol.h"

namespace hone {

// None if the device has no OpenCL library.
OpenClDevices list_opencl_devices();

}  // namespace hone
