// What `tasks`, `tune` and `compile` print for an NPU.
#pragma once

#include "tools/cli/commands.h"

namespace hone {

Printout describe_listing(const NpuBuild& build, const CompileFlags& flags);
Printout describe_build(const NpuBuild& build, const CompileFlags& flags);
Printout describe_tuning(const EthosReport& report, const TuneFlags& flags);
Printout describe_tuning(const DelegateTuning& tuning, const TuneFlags& flags);

}  // namespace hone
