// hone devices and hone doctor
#include "driver/devices.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "support/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

const char* name_of(Finding::Outcome outcome) {
  switch (outcome) {
    case Finding::Outcome::Passed: return "ok";
    case Finding::Outcome::Warned: return "warning";
    case Finding::Outcome::Skipped: return "skipped";
    case Finding::Outcome::Failed: return "failed";
  }
  bug("an unknown outcome");
}

std::vector<Row> facts_of(const Device& device) {
  std::vector<Row> rows{{"system", device.system},
                        {"instructions", fmt::to_string(fmt::join(device.features, ", "))}};
  for (const std::string& cluster : device.clusters) rows.push_back({"cluster", cluster});
  if (device.memory.free_bytes > 0) rows.push_back({"free memory", format_mib(device.memory.free_bytes)});
  for (const std::string& gpu : device.opencl_devices) rows.push_back({"OpenCL", gpu});
  return rows;
}

void add_device(const Setting& setting, Printout& printout) {
  const Device& device = setting.device;
  Json entry = to_json(setting);
  entry.update({{"cpu_model", device.cpu_model},
                {"system", device.system},
                {"features", device.features},
                {"clusters", device.clusters},
                {"opencl_devices", device.opencl_devices},
                {"peak_flops_per_second", setting.peak_flops_per_second},
                {"peak_bytes_per_second", setting.peak_bytes_per_second},
                {"basis", to_text(basis_of(device))}});
  if (device.memory.free_bytes > 0) entry["free_memory_bytes"] = device.memory.free_bytes;
  printout.json["devices"].push_back(entry);

  std::vector<Row> rows = facts_of(device);

  rows.push_back({"target", setting.accelerator.empty()
                                ? fmt::format("{} on {} thread(s)", setting.target, setting.threads)
                                : setting.target + " on " + setting.accelerator});
  if (setting.peak_flops_per_second > 0)
    rows.push_back({"peak", fmt::format("{}, {}", format_peaks(setting), to_text(basis_of(device)))});
  for (Row& row : rows) row.insert(row.begin(), "");
  printout.text += fmt::format("{}{}: {}\n{}", printout.text.empty() ? "" : "\n", device.name,
                               device.cpu_model, format_table("<<<", rows));
}

}  // namespace

Printout devices_command(const DevicesFlags& flags) {
  Printout printout{{{"devices", Json::array()}}};
  if (!flags.log.empty()) {
    for (const Setting& setting : settings_in(flags.log)) add_device(setting, printout);
    if (flags.destination.devices.empty()) return printout;
  }
  for (const Setting& setting : survey(flags.destination)) add_device(setting, printout);
  return printout;
}

Printout doctor_command(const Destination& destination) {
  const Examination examination = diagnose(destination);
  Printout printout{{{"device", examination.address}, {"steps", Json::array()}}};
  std::vector<Row> steps;
  for (const auto& [step, outcome, detail, remedy] : examination.findings) {
    const std::string told = remedy.empty() ? detail : fmt::format("{}; {}", detail, remedy);
    printout.json["steps"].push_back({{"step", step}, {"status", name_of(outcome)}, {"detail", told}});
    steps.push_back({step, name_of(outcome), told});
    if (outcome != Finding::Outcome::Failed) continue;
    printout.json["failed_step"] = step;
    printout.fail(fmt::format("the step '{}' failed: {}", step, told));
  }

  utsname host{};
  uname(&host);
  printout.text = fmt::format("hone " HONE_VERSION " on {} {} {}, for {}\n\n{}", host.sysname, host.release,
                              host.machine, examination.address, format_table("<<<", steps));
  if (examination.device) {
    std::vector<Row> facts = facts_of(*examination.device);
    facts.insert(facts.begin(), {"CPU", examination.device->cpu_model});
    printout.text += "\n" + format_table("<<", facts);
  }
  printout.json["passed"] = printout.error.empty();
  printout.json["text"] = printout.text;
  return printout;
}

}  // namespace hone
