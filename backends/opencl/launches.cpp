#include "backends/opencl/launches.h"

#include "codegen/opencl/kernel.h"
#include "runtime/opencl_api.h"
#include "schedules/grid.h"

namespace hone {
namespace {

GpuImage image_of(const Buffer& buffer) {
  const int type =
      buffer.is_half ? HONE_CL_HALF_FLOAT : (is_float(buffer.dtype) ? HONE_CL_FLOAT : HONE_CL_SIGNED_INT32);
  return {type, buffer.position, buffer.image_width, buffer.elements / kTexelLanes / buffer.image_width};
}

}  // namespace

std::vector<GpuLaunch> launches_of(const KernelPlan& plan, bool packs, std::string_view prefix) {
  std::vector<GpuLaunch> launches;
  for (const PlannedNest& planned : packs ? plan.pack : plan.run) {
    const auto [items, group] = grid_of(planned.nest, planned.tiling);
    launches.push_back({opencl_kernel_name(prefix, packs, launches.size()),
                        {items.begin(), items.end()},
                        {group.begin(), group.end()},
                        planned.image ? image_of(plan.buffers[*planned.image]) : GpuImage(),
                        loop_trips(planned)});
  }
  return launches;
}

GpuCode gpu_code_of(const KernelPlan& plan, const std::string& kernels) {
  return {opencl_prelude(true) + kernels, launches_of(plan, true, kOpenClPrefix),
          launches_of(plan, false, kOpenClPrefix)};
}

}  // namespace hone
