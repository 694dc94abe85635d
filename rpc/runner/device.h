// What the runner tells the host of its device.
#pragma once

#include "rpc/protocol.h"

namespace hone {

DeviceReport describe_device();

// The runner's code is the same for Linux and Android; its C library tells them apart.
bool is_android();

}  // namespace hone
