// How the kernels of compile_opencl() are launched, by a runner and by a library alike.
#pragma once

#include "rpc/protocol.h"
#include "schedules/plan.h"

namespace hone {

// Those that pack the constants, or else those of a run. `prefix` is that of the kernels' names.
std::vector<GpuLaunch> launches_of(const KernelPlan& plan, bool packs, std::string_view prefix);

// A task's kernels as a whole program.
GpuCode gpu_code_of(const KernelPlan& plan, const std::string& kernels);

}  // namespace hone
