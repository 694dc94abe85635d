// hone doctor

#include "tuner/doctor.h"

#include <sys/utsname.h>

#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tuner/measure/memory.h"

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
  std::vector<Row> rows{{"CPU", device.cpu_model},
                        {"system", device.system},
                        {"instructions", fmt::to_string(fmt::join(device.features, ", "))}};
  for (const std::string& cluster : device.clusters) rows.push_back({"cluster", cluster});
  if (device.memory.free_bytes > 0) rows.push_back({"free memory", format_mib(device.memory.free_bytes)});
  for (const std::string& gpu : device.opencl_devices) rows.push_back({"OpenCL", gpu});
  return rows;
}

}  // namespace

Result examine_device(const Options& options) {
  const Programs programs = programs_for(options);
  const Examination examination = examine(programs, target_choice(options));

  Result result{{{"device", programs.runners[0].address}, {"steps", Json::array()}}};
  std::vector<Row> steps;
  for (const auto& [step, outcome, detail, remedy] : examination.findings) {
    const std::string told = remedy.empty() ? detail : fmt::format("{}; {}", detail, remedy);
    result.json["steps"].push_back({{"step", step}, {"status", name_of(outcome)}, {"detail", told}});
    steps.push_back({step, name_of(outcome), told});
    if (outcome != Finding::Outcome::Failed) continue;
    result.json["failed_step"] = step;
    result.error = fmt::format("the step '{}' failed: {}", step, told);
    result.exit_status = kExitFailed;
  }

  utsname host{};
  uname(&host);
  result.text = fmt::format("hone " HONE_VERSION " on {} {} {}, for {}\n\n{}", host.sysname, host.release,
                            host.machine, programs.runners[0].address, format_table("<<<", steps));
  if (examination.device) result.text += "\n" + format_table("<<", facts_of(*examination.device));
  result.json["passed"] = result.error.empty();
  result.json["text"] = result.text;
  return result;
}

}  // namespace hone
