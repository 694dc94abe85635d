// hone devices
#include <fmt/format.h>

#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tuner/lookup/log_file.h"
#include "tuner/measure/memory.h"

namespace hone {
namespace {

void add_device(const std::string& label, const Setting& setting, Result& result) {
  const Device& device = setting.device;
  Json entry = to_json(setting);
  entry.update({{"device", label},
                {"cpu_model", device.cpu_model},
                {"system", device.system},
                {"features", device.features},
                {"clusters", device.clusters},
                {"opencl_devices", device.opencl_devices},
                {"peak_flops_per_second", setting.peak_flops_per_second},
                {"peak_bytes_per_second", setting.peak_bytes_per_second},
                {"basis", basis_of(device)}});
  if (device.memory.free_bytes > 0) entry["free_memory_bytes"] = device.memory.free_bytes;
  result.json["devices"].push_back(entry);

  std::vector<Row> rows{{"", "system", device.system},
                        {"", "instructions", fmt::to_string(fmt::join(device.features, ", "))}};
  for (const std::string& cluster : device.clusters) rows.push_back({"", "cluster", cluster});
  if (device.memory.free_bytes > 0) rows.push_back({"", "free memory", format_mib(device.memory.free_bytes)});
  for (const std::string& gpu : device.opencl_devices) rows.push_back({"", "OpenCL", gpu});
  rows.push_back({"", "target",
                  setting.accelerator.empty()
                      ? fmt::format("{} on {} thread(s)", setting.target, setting.threads)
                      : setting.target + " on " + setting.accelerator});
  if (setting.peak_flops_per_second > 0)
    rows.push_back({"", "peak", fmt::format("{}, {}", format_peaks(setting), basis_of(device))});
  result.text += fmt::format("{}{}: {}\n{}", result.text.empty() ? "" : "\n", label, device.cpu_model,
                             format_table("<<<", rows));
}

}  // namespace

Result list_devices(const Options& options) {
  Result result{{{"devices", Json::array()}}};
  if (!options.log.empty()) {
    for (const Setting& setting : read_log(options.log).settings())
      add_device(setting.device.name, setting, result);
    if (options.devices.empty()) return result;
  }
  const TargetChoice choice = target_choice(options);
  for (const Endpoint& endpoint : programs_for(options).runners) {
    Setting setting = setting_for(probe_device(endpoint, choice, true), choice);
    RunnerClient runner(endpoint);
    use_device(runner, choice_of(setting, choice), setting.threads);
    const Roofline peaks = runner.call(MeasureRoofline());
    setting.peak_flops_per_second = peaks.flops_per_second;
    setting.peak_bytes_per_second = peaks.bytes_per_second;
    add_device(endpoint.address, setting, result);
  }
  return result;
}

}  // namespace hone
