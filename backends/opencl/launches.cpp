#include "backends/opencl/launches.h"

#include "codegen/opencl/kernel.h"
#include "runtime/opencl_api.h"
#include "schedules/grid.h"

namespace hone {
namespace {

GpuImage image_of(const KernelPlan& plan, const PlannedNest& planned) {
  const Buffer& buffer = plan.buffers[planned.image.value()];
  const BufferPlace source = place_of(plan, plan.buffers[planned.image_source.value_or(*planned.image)]);
  const int type = buffer.is_halved() ? HONE_CL_HALF_FLOAT
                                      : (is_float(buffer.dtype) ? HONE_CL_FLOAT : HONE_CL_SIGNED_INT32);
  return {type, source.offset_bytes, buffer.image_width, buffer.elements / kTexelLanes / buffer.image_width,
          planned.image_source ? source.number + 1 : 0};
}

}  // namespace

std::vector<GpuLaunch> launches_of(const KernelPlan& plan, bool packs, std::string_view prefix) {
  std::vector<GpuLaunch> launches;
  for (const PlannedNest& planned : packs ? plan.pack : plan.run) {
    const auto [items, group] = grid_of(planned.nest, planned.tiling);
    launches.push_back({opencl_kernel_name(prefix, packs, launches.size()),
                        {items.begin(), items.end()},
                        {group.begin(), group.end()},
                        planned.image ? image_of(plan, planned) : GpuImage(),
                        loop_trips(planned)});
  }
  return launches;
}

GpuCode gpu_code_of(const KernelPlan& plan, const std::string& kernels) {
  return {opencl_prelude(true) + kernels, launches_of(plan, true, kOpenClPrefix),
          launches_of(plan, false, kOpenClPrefix)};
}

}  // namespace hone
