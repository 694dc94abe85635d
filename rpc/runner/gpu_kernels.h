// Candidates on an OpenCL device.
#pragma once

#include <map>

#include "rpc/runner/kernels.h"
#include "rpc/runner/opencl.h"

namespace hone {

// Keeps a copy of each task's tensors on the device. A checked run sends poisoned outputs there and fetches
// them back with the guard zones, so the checks of tensors.h serve a GPU too; a timed run copies nothing. It
// must outlive what it loads.
class GpuCandidates {
 public:
  explicit GpuCandidates(Gpu& gpu) : gpu_(gpu) {}
  std::unique_ptr<Code> load(GpuCode code);

 private:
  class Candidate;
  struct Mirrors;
  // A task's tensors are on the device once, for as long as any of its kernels is.
  std::shared_ptr<Mirrors> mirrors_of(const std::shared_ptr<TaskTensors>& tensors);

  Gpu& gpu_;
  std::map<const TaskTensors*, std::weak_ptr<Mirrors>> mirrors_;
};

}  // namespace hone
