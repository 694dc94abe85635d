#include "tools/cli/tune_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/cli/format.h"

namespace hone {

namespace {

Json speed_up(double default_ms, double claimed_ms) {
  return claimed_ms > 0 ? Json(default_ms / claimed_ms) : Json();
}

Printout summarize(const TuneReport& report) {
  Printout printout{{{"trials", report.trials},
                     {"failed_trials", report.failures},
                     {"seconds", report.seconds},
                     {"basis", to_text(basis_of(report.setting.device))},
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
    printout.fail(fmt::format("{}{}{}: {}", printout.error, printout.error.empty() ? "" : "\n", task.label,
                              task.problem));
  }
  const WeightedTimes total = weighted_times(report);
  rows.push_back({"", "all, by weight", "", std::to_string(report.trials), format_ms(total.default_ms),
                  format_ms(total.best_ms), format_ratio(total.default_ms, total.claimed_ms),
                  format_ratio(total.best_ms, total.roofline_ms)});
  printout.text =
      format_table("><>>>>>>", rows) +
      fmt::format("\n{} trials ({} failed) in {:.1f} s, {} on {}.\nThe roofline is at {}.\n", report.trials,
                  report.failures, report.seconds, to_text(basis_of(report.setting.device)),
                  describe(report.setting), format_peaks(report.setting));
  printout.json.update(to_json(report.setting));
  printout.json.update({{"default_ms", if_measured(total.default_ms)},
                        {"best_ms", if_measured(total.best_ms)},
                        {"speed_up", speed_up(total.default_ms, total.claimed_ms)},
                        {"noise", total.noise},
                        {"peak_flops_per_second", report.setting.peak_flops_per_second},
                        {"peak_bytes_per_second", report.setting.peak_bytes_per_second},
                        {"tasks", entries}});
  for (const std::string& warning : warnings) printout.warn(warning);
  if (total.noise > kMostTrustedNoise) {
    printout.warn(
        fmt::format("Timing was too noisy to trust: one kernel's times spread by {:.0f}%. Stop "
                    "other programs on the device, and run this again.",
                    100 * total.noise));
  }
  if (report.rested_seconds > 0)
    printout.text += fmt::format("The device slowed down, as from heat, and was left to rest for {:.0f} s.\n",
                                 report.rested_seconds);
  for (const LostDevice& loss : report.lost_devices) {
    printout.json["lost_devices"].push_back(loss.message);
    printout.text += fmt::format("Lost {}\n", loss.message);
  }
  if (report.has_no_device) {
    printout.fail(fmt::format(
        "no device is left ({}); every finished trial is in the log, and the same command goes on from there",
        report.lost_devices.back().message));
  }
  return printout;
}

void warn_of_short_time(const TuneReport& report, const TuneFlags& flags, Printout& printout) {
  if (flags.time.empty() || report.was_interrupted || report.has_no_device) return;
  const auto untimed = std::ranges::count_if(
      report.tasks, [](const TunedTask& task) { return task.state.best_ms <= 0 && task.problem.empty(); });
  if (untimed > 0) {
    printout.warn(
        fmt::format("--time {} was too small a budget: {} of {} tasks have not been timed. Run this "
                    "again to go on, or give it more.",
                    flags.time, untimed, report.tasks.size()));
  } else if (report.trials == 0 && flags.request.limits.trials.value_or(1) > 0 && !flags.request.retimes) {
    printout.warn(
        fmt::format("--time {} was too small a budget for any trial: only the defaults and the "
                    "log's best were timed. Give it more.",
                    flags.time));
  }
}

void add_model(const ModelTiming& model, const TuneReport& report, Printout& printout) {
  printout.json["model_ms"] = if_measured(model.ms);
  switch (model.outcome) {
    case ModelTiming::Outcome::LacksKernels:
      printout.text += "Not every task has a verified kernel yet, so the whole model was not timed.\n";
      return;
    case ModelTiming::Outcome::OutOfTime:
      printout.text += "--time ran out before the whole model was timed; `hone tune --retime` does that.\n";
      return;
    case ModelTiming::Outcome::NoRoom:
      printout.warn(fmt::format("The whole model was not timed: {}.", model.lack_of_room));
      return;
    case ModelTiming::Outcome::Timed: break;
  }
  if (!model.lack_of_room.empty())
    printout.text += fmt::format("Another way to build the model was left out: {}.\n", model.lack_of_room);
  printout.text += fmt::format("The whole model takes {}, and its tasks timed apart add up to {}.\n",
                               format_ms(model.ms), format_ms(weighted_times(report).best_ms));
  if (model.fused_segments + model.overridden_tasks > 0)
    printout.text += fmt::format(
        "That is with {} fused segment(s), and {} task(s) back at their default; without that it takes {}.\n",
        model.fused_segments, model.overridden_tasks, format_ms(model.plain_ms));
}

}  // namespace

Printout describe_tuning(const KernelTuning& tuning, const TuneFlags& flags) {
  Printout printout = summarize(tuning.report);
  warn_of_short_time(tuning.report, flags, printout);
  if (tuning.model) add_model(*tuning.model, tuning.report, printout);
  return printout;
}

// The JSON is the CPU's, with the GPU's inside it.
Printout describe_tuning(const SplitTuning& tuning, const TuneFlags& flags) {
  Printout printout = describe_tuning(tuning.cpu, flags);
  if (!tuning.gpu) return printout;
  const Printout gpu = describe_tuning(*tuning.gpu, flags);

  printout.json.update({{"gpu", gpu.json},
                        {"steps", tuning.steps},
                        {"steps_on_gpu", tuning.steps_on_gpu},
                        {"split_ms", if_measured(tuning.ms)}});
  printout.text += "\n" + gpu.text;
  // A task that the GPU lacks falls to the CPU, and is no failure.
  if (tuning.gpu->report.has_no_device) {
    printout.fail(gpu.error);
  } else if (!gpu.error.empty()) {
    printout.warn("These stay on the CPU: " + gpu.error);
  }
  printout.text +=
      fmt::format("\nThe fastest split has {} of {} steps on the GPU", tuning.steps_on_gpu, tuning.steps);
  printout.text +=
      tuning.ms > 0 ? fmt::format(", and takes an estimated {} with its crossings.\n", format_ms(tuning.ms))
                    : ".\n";
  return printout;
}

}  // namespace hone
