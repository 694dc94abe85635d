#include "tools/cli/tune_summary.h"

#include <fmt/format.h>

#include "tools/cli/format.h"
#include "tools/cli/progress.h"

namespace hone {

namespace {

Json speed_up(double default_ms, double claimed_ms) {
  return claimed_ms > 0 ? Json(default_ms / claimed_ms) : Json();
}

}  // namespace

Result summarize(const TuneReport& report) {
  Result result{{{"trials", report.trials},
                 {"failed_trials", report.failures},
                 {"seconds", report.seconds},
                 {"basis", basis_of(report.setting.device)},
                 {"rested_seconds", report.rested_seconds},
                 {"lost_devices", Json::array()},
                 {"warnings", Json::array()}}};
  std::vector<Row> rows{{"task", "name", "weight", "trials", "default", "best", "speed-up", "roofline"}};
  Json entries = Json::array();
  std::vector<std::string> warnings;
  for (const TunedTask& task : report.tasks) {
    const SearchState& state = task.state;
    entries.push_back({{"index", task.index},
                       {"name", task.name},
                       {"weight", task.weight},
                       {"trials", state.trials},
                       {"default_ms", if_measured(state.default_ms)},
                       {"best_ms", if_measured(state.best_ms)},
                       {"roofline_ms", if_measured(task.roofline_ms)},
                       {"speed_up", speed_up(state.default_ms, state.claimed_ms())},
                       {"noise", state.noise}});
    rows.push_back(
        {std::to_string(task.index), abbreviated(task.name), std::to_string(task.weight),
         std::to_string(state.trials), format_ms(state.default_ms), format_ms(state.best_ms),
         state.claimed_ms() > state.best_ms ? "in noise" : format_ratio(state.default_ms, state.best_ms),
         format_ratio(state.best_ms, task.roofline_ms)});
    if (!state.warning.empty()) warnings.push_back(fmt::format("{}: {}.", task.label, state.warning));
    if (task.problem.empty()) continue;
    entries.back()["error"] = task.problem;
    result.error += fmt::format("{}{}: {}", result.error.empty() ? "" : "\n", task.label, task.problem);
    result.exit_status = kExitFailed;
  }
  const WeightedTimes total = weighted_times(report);
  rows.push_back({"", "all, by weight", "", std::to_string(report.trials), format_ms(total.default_ms),
                  format_ms(total.best_ms), format_ratio(total.default_ms, total.claimed_ms),
                  format_ratio(total.best_ms, total.roofline_ms)});
  result.text = format_table("><>>>>>>", rows) +
                fmt::format("\n{} trials ({} failed) in {:.1f} s, {} on {}.\nThe roofline is at {}.\n",
                            report.trials, report.failures, report.seconds, basis_of(report.setting.device),
                            describe(report.setting), format_peaks(report.setting));
  result.json.update(to_json(report.setting));
  result.json.update({{"default_ms", if_measured(total.default_ms)},
                      {"best_ms", if_measured(total.best_ms)},
                      {"speed_up", speed_up(total.default_ms, total.claimed_ms)},
                      {"noise", total.noise},
                      {"peak_flops_per_second", report.setting.peak_flops_per_second},
                      {"peak_bytes_per_second", report.setting.peak_bytes_per_second},
                      {"tasks", entries}});
  for (const std::string& warning : warnings) warn(result, warning);
  if (total.noise > kMostTrustedNoise) {
    warn(result, fmt::format("Timing was too noisy to trust: one kernel's times spread by {:.0f}%. Stop "
                             "other programs on the device, and run this again.",
                             100 * total.noise));
  }
  if (report.rested_seconds > 0)
    result.text += fmt::format("The device slowed down, as from heat, and was left to rest for {:.0f} s.\n",
                               report.rested_seconds);
  for (const DeviceGone& loss : report.lost_devices) {
    result.json["lost_devices"].push_back(loss.what());
    result.text += fmt::format("Lost {}\n", loss.what());
  }
  if (report.has_no_device) {
    result.error = fmt::format(
        "no device is left ({}); every finished trial is in the log, and the same command goes on from there",
        report.lost_devices.back().what());
    result.exit_status = kExitFailed;
  }
  return result;
}

}  // namespace hone
