#pragma once

#include <string>

#include "ir/target.h"
#include "schedules/plan.h"

namespace hone {

// Logged with every trial. Raise it when a schedule's code changes enough to outdate its measured time.
constexpr int kGeneratorVersion = 1;

struct KernelNames {
  std::string prefix = "kernel";  // The object defines PREFIX_pack and PREFIX_run, both a hone_kernel,
  std::string parallel = "hone_parallel";  // and needs this function of runtime/pool.h.
};

// A position-independent ELF object. Equal arguments give equal bytes. LLVM may abort or run long, so `hone`
// calls this only in worker processes. Throws Failure.
std::string compile_kernel(const KernelPlan& plan, const Isa& isa, const KernelNames& names);

}  // namespace hone
