// hone tune
#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "ir/error.h"
#include "tools/cli/commands.h"

#include "codegen/toolchain.h"
#include "tools/cli/format.h"
#include "tools/cli/progress.h"
#include "tools/cli/whole_model.h"
#include "tuner/cover.h"

namespace hone {
namespace {

constexpr double kUsualSeconds = 5 * 60;
constexpr double kSecondsForWholeModel = 2;
constexpr double kShareForGroups = 0.3;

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

// Takes the groups' share out of the limits.
TuneOptions split_off_for_groups(TuneOptions& limits) {
  TuneOptions share = limits;
  if (limits.seconds) *limits.seconds -= *share.seconds *= kShareForGroups;
  if (limits.trials)
    *limits.trials -= *share.trials =
        static_cast<int64_t>(static_cast<double>(*limits.trials) * kShareForGroups);
  return share;
}

TuneReport tune_with_display(const std::vector<ListedTask>& tasks, Log& log, const Setting& setting,
                             const Programs& programs, TuneOptions limits) {
  ProgressDisplay display(limits);
  limits.on_progress = [&](const TuneReport& so_far, const std::string& activity) {
    display.show(so_far, activity);
  };
  return tune(tasks, log, setting, programs, limits);
}

// A group that cannot be tuned is no failure: its steps stay apart.
void add_totals(const TuneReport& groups, TuneReport& report) {
  report.trials += groups.trials;
  report.failures += groups.failures;
  report.seconds += groups.seconds;
  report.rested_seconds += groups.rested_seconds;
  report.was_interrupted = groups.was_interrupted;
  report.has_no_device = groups.has_no_device;
  report.lost_devices.insert(report.lost_devices.end(), groups.lost_devices.begin(),
                             groups.lost_devices.end());
}

Options without_lost_devices(Options options, const TuneReport& report) {
  std::erase_if(options.devices, [&](const std::string& address) {
    return std::ranges::any_of(report.lost_devices,
                               [&](const std::string& reason) { return reason.starts_with(address + ": "); });
  });
  return options;
}

}  // namespace

Result tune_tasks(const Options& options) {
  // Everything is checked before the log is touched.
  TuneOptions limits = limits_from(options);
  const auto start = std::chrono::steady_clock::now();
  Workload workload = usable_workload(options);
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
  if (options.sram_bytes > 0)
    workload = with_groups(workload, cover_within_sram(workload, setting, limits.cache));
  if (workload.model && limits.seconds)
    *limits.seconds -= seconds_taken() + std::min(kSecondsForWholeModel, *limits.seconds / 10);
  const std::vector<ListedTask> groups =
      options.sram_bytes > 0 ? std::vector<ListedTask>() : groups_worth_tuning(workload, target_of(setting));
  const TuneOptions for_groups = groups.empty() ? limits : split_off_for_groups(limits);

  TuneReport report = tune_with_display(workload.tasks, log, setting, programs, limits);
  const auto goes_on = [&] { return !report.was_interrupted && !report.has_no_device; };
  if (!groups.empty() && goes_on())
    add_totals(tune_with_display(groups, log, setting, programs_for(without_lost_devices(options, report)),
                                 for_groups),
               report);
  Result result = summarize(report);
  if (workload.model && goes_on()) {
    const Options device{.devices = options.devices,
                         .cores = options.cores,
                         .credentials = options.credentials,
                         .gpu = setting.accelerator,
                         .max_launch_ms = options.max_launch_ms};
    time_whole_model(workload, log, report, limits.cache, without_lost_devices(device, report), result);
  }
  result.json["seconds"] = seconds_taken();
  limits.cache.trim();
  return result;
}

}  // namespace hone
