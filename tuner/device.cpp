#include "tuner/device.h"

#include <algorithm>

#include "ir/error.h"
#include "rpc/client.h"

namespace hone {

Device probe_device(const Programs& programs) {
  const DeviceReport report = RunnerClient(programs.runner).device();
  return {"", report.cpu_model, report.features, report.cores, report.l1_bytes, report.l2_bytes};
}

Setting setting_for(const Device& device, const TargetChoice& choice) {
  const Isa isa = choice.isa ? *choice.isa : best_isa_for(device.features);
  return {device, std::string(isa.name), choice.threads.value_or(device.cores)};
}

void require_runnable(const Setting& setting) {
  const Device& device = setting.device;
  if (std::ranges::count(device.features, isa_named(setting.target).needs) == 0) {
    throw InputError("{} cannot run {} code; use --target {}", device.cpu_model, setting.target,
                     best_isa_for(device.features).name);
  }
  if (setting.threads > device.cores) {
    throw InputError(
        "--threads {} is more than the device's {} core(s), so its times would mislead; use fewer",
        setting.threads, device.cores);
  }
}

Target target_of(const Setting& setting) {
  Target target{isa_named(setting.target), setting.threads};
  // When compiling for another kind of CPU, this one's caches say nothing.
  if (std::ranges::count(setting.device.features, target.isa.needs) == 0) return target;
  if (setting.device.l1_bytes > 0) target.l1_bytes = setting.device.l1_bytes;
  if (setting.device.l2_bytes > 0) target.l2_bytes = setting.device.l2_bytes;
  return target;
}

}  // namespace hone
