#pragma once

#include "tools/cli/commands.h"
#include "tuner/search/tune.h"

namespace hone {

// What `hone tune` prints at its end, with the exit status.
Result summarize(const TuneReport& report);

}  // namespace hone
