#include "driver/devices.h"

#include "backends/doctor.h"
#include "backends/native/backend.h"

namespace hone {

std::vector<Setting> survey(const Destination& destination) {
  const NativeBackend& backend = native_backend_named_by(destination);
  std::vector<Setting> settings;
  for (const Endpoint& endpoint : programs_for(destination, backend.calling_cpu(destination)).runners) {
    Setting& setting = settings.emplace_back(
        backend.setting_for(probe_device(backend, endpoint, destination, true), destination));
    RunnerClient runner(endpoint);
    backend.open(runner, destination_of(setting, destination), setting.threads);
    const Roofline peaks = runner.call(MeasureRoofline());
    setting.device.name = endpoint.address;
    setting.peak_flops_per_second = peaks.flops_per_second;
    setting.peak_bytes_per_second = peaks.bytes_per_second;
  }
  return settings;
}

Examination diagnose(const Destination& destination) {
  return examine(destination);
}

}  // namespace hone
