// Putting the right runner on a device that offers a shell, and starting it.
#pragma once

#include "rpc/transport.h"

namespace hone {

// As start_runner(), for ssh and adb.
std::unique_ptr<Child> start_through_shell(const Endpoint& endpoint, const PreparationListener& listener);

}  // namespace hone
