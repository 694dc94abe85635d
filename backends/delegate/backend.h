// Any NPU that has an external delegate for TFLite: Hone tries its options on the board, against its own CPU
// code.
#pragma once

#include "backends/backend.h"

namespace hone {

const Backend& delegate_backend();

}  // namespace hone
