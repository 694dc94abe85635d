// hone tune
#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "cost_model/statistics.h"
#include "ir/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/compiled_folder.h"
#include "tools/cli/format.h"
#include "tools/cli/progress.h"

namespace hone {
namespace {

constexpr double kUsualSeconds = 5 * 60;
constexpr double kSecondsForWholeModel = 2;
constexpr double kMsTimingWholeModel = 300;

std::atomic<bool> was_interrupted = false;

// The first signal lets the trial in flight finish; a second ends the process at once, which the log
// survives.
void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { was_interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

TuneOptions limits_from(const Options& options) {
  TuneOptions limits{.trials = options.trials,
                     .seed = options.seed,
                     .flags = target_choice(options),
                     .patience_seconds = parse_seconds(options.patience, "--patience"),
                     .is_interrupted = [] { return was_interrupted.load(); }};
  if (!options.time.empty()) limits.seconds = parse_seconds(options.time);
  if (!limits.seconds && !limits.trials) limits.seconds = kUsualSeconds;
  if (options.ranker != "model") limits.ranker = options.ranker == "prior" ? Ranker::Prior : Ranker::Random;
  return limits;
}

Setting setting_of_all(const std::vector<Endpoint>& endpoints, const TargetChoice& choice) {
  const Device first = probe_device(endpoints[0], choice, true);
  for (const Endpoint& other : std::span(endpoints).subspan(1)) {
    const std::string difference = difference_between(first, probe_device(other, choice));
    if (!difference.empty())
      throw InputError("{} and {} have {}, so they cannot share trials; tune for each in a run of its own",
                       endpoints[0].address, other.address, difference);
  }
  return setting_for(first, choice);
}

Result summarize(const TuneReport& report) {
  Result result{{{"trials", report.trials},
                 {"failed_trials", report.failures},
                 {"seconds", report.seconds},
                 {"basis", basis_of(report.setting.device)},
                 {"rested_seconds", report.rested_seconds},
                 {"lost_devices", report.lost_devices}}};
  std::vector<Row> rows{{"task", "name", "weight", "trials", "default", "best", "speed-up", "roofline"}};
  Json entries = Json::array();
  for (const TunedTask& task : report.tasks) {
    const SearchState& state = task.state;
    entries.push_back({{"index", task.index},
                       {"name", task.name},
                       {"weight", task.weight},
                       {"trials", state.trials},
                       {"default_ms", if_measured(state.default_ms)},
                       {"best_ms", if_measured(state.best_ms)},
                       {"roofline_ms", if_measured(task.roofline_ms)}});
    rows.push_back({std::to_string(task.index), abbreviated(task.name), std::to_string(task.weight),
                    std::to_string(state.trials), format_ms(state.default_ms), format_ms(state.best_ms),
                    format_ratio(state.default_ms, state.best_ms),
                    format_ratio(state.best_ms, task.roofline_ms)});
    if (task.problem.empty()) continue;
    entries.back()["error"] = task.problem;
    result.error += fmt::format("{}task {}: {}", result.error.empty() ? "" : "\n", task.index, task.problem);
    result.exit_status = std::max(result.exit_status, task.problem_is_input ? kExitBadInput : kExitFailed);
  }
  const WeightedTimes total = weighted_times(report);
  rows.push_back({"", "all, by weight", "", std::to_string(report.trials), format_ms(total.default_ms),
                  format_ms(total.best_ms), format_ratio(total.default_ms, total.best_ms),
                  format_ratio(total.best_ms, total.roofline_ms)});
  result.text = format_table("><>>>>>>", rows) +
                fmt::format("\n{} trials ({} failed) in {:.1f} s, {} on {}.\nThe roofline is at {}.\n",
                            report.trials, report.failures, report.seconds, basis_of(report.setting.device),
                            describe(report.setting), format_peaks(report.setting));
  result.json.update(to_json(report.setting));
  result.json.update({{"default_ms", if_measured(total.default_ms)},
                      {"best_ms", if_measured(total.best_ms)},
                      {"peak_flops_per_second", report.setting.peak_flops_per_second},
                      {"peak_bytes_per_second", report.setting.peak_bytes_per_second},
                      {"tasks", entries}});
  if (report.rested_seconds > 0)
    result.text += fmt::format("The device slowed down, as from heat, and was left to rest for {:.0f} s.\n",
                               report.rested_seconds);
  for (const std::string& reason : report.lost_devices) result.text += fmt::format("Lost {}\n", reason);
  if (report.has_no_device) {
    result.error = fmt::format(
        "no device is left ({}); every finished trial is in the log, and the same command goes on from there",
        report.lost_devices.back());
    result.exit_status = kExitFailed;
  }
  if (report.was_interrupted) {
    result.error = "interrupted; every finished trial is in the log, and the same command goes on from there";
    result.exit_status = kExitFailed;
  }
  return result;
}

// Tasks are timed apart, on data that is already in the cache. This is what a user will get.
void add_whole_model(const Workload& workload, const Log& log, const TuneReport& report,
                     const BuildCache& cache, const Options& bench, Result& result) {
  result.json["model_ms"] = nullptr;
  if (std::ranges::any_of(report.tasks, [](const TunedTask& task) {
        return task.state.best_ms <= 0 && !task.problem_is_input;
      })) {
    result.text += "Not every task has a verified kernel yet, so the whole model was not timed.\n";
    return;
  }
  const Setting& setting = report.setting;
  write_folder(bench.folder,
               compile_folder(workload, choose_schedules(workload.tasks, &log, {setting, setting}, cache),
                              empty_library("model", setting, target_choice(bench)), cache));
  CompiledFolder compiled(bench);
  compiled.bind(compiled.only_entry());
  const double model_ms = median(compiled.time_ms(kMsTimingWholeModel));
  result.json["model_ms"] = model_ms;
  result.text += fmt::format("The whole model takes {}, and its tasks timed apart add up to {}.\n",
                             format_ms(model_ms), format_ms(weighted_times(report).best_ms));
}

}  // namespace

Result tune_tasks(const Options& options) {
  // Everything is checked before the log is touched.
  TuneOptions limits = limits_from(options);
  const auto start = std::chrono::steady_clock::now();
  const Workload workload = usable_workload(options);
  const Programs programs = programs_for(options);
  Setting setting = setting_of_all(programs.runners, target_choice(options));
  require_runnable(setting);
  require_precision(workload.tasks, setting);
  if (is_address(options.device_name))
    throw InputError("--device-name '{}' would be taken for an address; choose another", options.device_name);
  setting.device.name = options.device_name;

  Log log(options.log, Log::Mode::Write);
  catch_interrupts();
  // Without a cache of the user's, the winners are kept just long enough to time the model.
  const WorkFolder folder;
  limits.cache = options.no_cache ? BuildCache(folder.path_of("cache")) : cache_for(options);
  const auto seconds_taken = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  if (workload.model && limits.seconds)
    *limits.seconds -= seconds_taken() + std::min(kSecondsForWholeModel, *limits.seconds / 10);

  const TuneReport report = [&] {
    ProgressDisplay display(limits);
    limits.on_progress = [&](const TuneReport& so_far, const std::string& activity) {
      display.show(so_far, activity);
    };
    return tune(workload.tasks, log, setting, programs, limits);
  }();
  Result result = summarize(report);
  if (workload.model && !report.was_interrupted && !report.has_no_device) {
    Options bench{.folder = folder.path(),
                  .devices = options.devices,
                  .cores = options.cores,
                  .credentials = options.credentials,
                  .gpu = setting.accelerator,
                  .max_launch_ms = options.max_launch_ms};
    std::erase_if(bench.devices, [&](const std::string& address) {
      return std::ranges::any_of(
          report.lost_devices, [&](const std::string& reason) { return reason.starts_with(address + ": "); });
    });
    add_whole_model(workload, log, report, limits.cache, bench, result);
  }
  result.json["seconds"] = seconds_taken();
  limits.cache.trim();
  return result;
}

}  // namespace hone
