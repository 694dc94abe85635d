// A real compiler for Malis, where there is no Mali: Mesa's Panfrost, under its OpenCL driver and over a shim
// in place of the kernel's driver. It compiles for a chosen GPU and runs nothing. Debian builds it only for
// Arm, so it runs in the Arm64 runner under qemu: a start takes about 10 s, and a kernel 1 s.
#pragma once

#include "ir/targets/target.h"
#include "requests/library.h"
#include "rpc/client.h"
#include "support/work_folder.h"

namespace hone {

struct MesaGpu {
  std::string_view name;  // As in --device mesa://NAME.
  std::string_view id;    // Its product number and revision, for the shim.
  int multiply_adds;      // Of one core, in a cycle.
};

// Throws InputError, with the names that there are.
const MesaGpu& mesa_gpu_named(std::string_view name);
// One of that profile, or null.
const MesaGpu* mesa_gpu_for(const Isa& profile);

class Panfrost {
 public:
  static bool is_installed();

  // Throws InputError if it is not installed. The compiler starts with the first kernel.
  explicit Panfrost(const MesaGpu& gpu);

  // For each launch of a run. Throws Failure if one does not compile.
  std::vector<ShaderFigures> figures_of(const GpuCode& code);

 private:
  std::string listing_of(const std::string& source);

  const MesaGpu& gpu_;
  WorkFolder folder_;
  std::optional<RunnerClient> runner_;
};

}  // namespace hone
