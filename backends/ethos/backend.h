// Arm's Ethos-U: Hone searches the options of Vela, by its estimates or on a board.
#pragma once

#include "backends/backend.h"

namespace hone {

const Backend& ethos_backend();

}  // namespace hone
