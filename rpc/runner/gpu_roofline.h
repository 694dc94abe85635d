// The counterpart of roofline.h for OpenCL.
#pragma once

#include "rpc/runner/opencl.h"

namespace hone {

// The rates of an OpenCL device, from kernels of the runner's own.
class GpuYardstick {
 public:
  // Builds the kernels and sizes them to the device, which takes some runs. `gpu` must outlive it.
  explicit GpuYardstick(Gpu& gpu);

  Samples time_arithmetic();
  Roofline measure_roofline();
  HandOverTimes time_hand_overs();

 private:
  void grow(size_t kernel, int64_t most_items, double enough_ms);
  Samples tries_of(size_t kernel);

  Gpu& gpu_;
  int lanes_;
  int64_t bytes_;  // Of each buffer.
  std::shared_ptr<void> from_;
  std::shared_ptr<void> to_;
  GpuProgram program_;
};

}  // namespace hone
