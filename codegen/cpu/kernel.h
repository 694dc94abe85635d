// A kernel plan as machine code for a CPU, by way of Halide's statement IR and its LLVM back ends.
#pragma once

#include <string>

#include "ir/targets/target.h"
#include "schedules/plan.h"

namespace hone {

// A position-independent ELF object that defines kernel_pack and kernel_run, both a hone_kernel, and needs
// hone_parallel of runtime/pool.h. Equal arguments give equal bytes. LLVM may abort or run long, so `hone`
// calls this only in worker processes. Throws Failure.
std::string compile_kernel(const KernelPlan& plan);

}  // namespace hone
