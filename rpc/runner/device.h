#pragma once

#include "rpc/protocol.h"

namespace hone {

DeviceReport describe_device();

// Confines this thread, and those it starts, to the last `count` of the cores it may use.
void pin_to_cores(int count);

}  // namespace hone
