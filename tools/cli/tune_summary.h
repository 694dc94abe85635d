// What `hone tune` prints at its end for Hone's own kernels, with the exit status.
#pragma once

#include "tools/cli/commands.h"

namespace hone {

Printout describe_tuning(const KernelTuning& tuning, const TuneFlags& flags);
Printout describe_tuning(const SplitTuning& tuning, const TuneFlags& flags);

}  // namespace hone
