// hone tune
#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "ir/error.h"
#include "tools/cli/commands.h"

#include "ir/work_folder.h"
#include "tools/cli/npu.h"
#include "tools/cli/progress.h"
#include "tools/cli/tune_summary.h"
#include "tools/cli/whole_model.h"
#include "tuner/cover.h"
#include "tuner/shard.h"

namespace hone {
namespace {

constexpr double kUsualSeconds = 5 * 60;
constexpr double kSecondsForWholeModel = 8;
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

Limits limits_from(const Options& options) {
  Limits limits{.trials = options.retime ? std::optional<int64_t>(0) : options.trials,
                .is_interrupted = [] { return was_interrupted.load(); }};
  if (!options.time.empty()) limits.seconds = parse_seconds(options.time);
  if (!limits.seconds && !limits.trials) limits.seconds = kUsualSeconds;
  return limits;
}

TuneOptions search_options(const Options& options, const Limits& limits) {
  TuneOptions search{.seconds = limits.seconds,
                     .trials = limits.trials,
                     .seed = options.seed,
                     .flags = target_choice(options),
                     .patience_seconds = parse_seconds(options.patience, "--patience"),
                     .is_interrupted = limits.is_interrupted};
  if (options.ranker != "model") search.ranker = options.ranker == "prior" ? Ranker::Prior : Ranker::Random;
  return search;
}

// Their records count only once they have been checked and timed here, so any may lend.
std::vector<Setting> lenders_for(const Options& options, const Log& log, const Setting& setting) {
  if (!options.retime && options.records_from.empty()) return {};
  std::vector<Setting> lenders = log.settings();
  if (!options.records_from.empty()) device_named(lenders, options.records_from);
  std::erase_if(lenders, [&](const Setting& each) {
    return is_npu_target(each.target) || is_gpu_target(each.target) != is_gpu_target(setting.target) ||
           (!options.records_from.empty() && each.device.name != options.records_from);
  });
  std::ranges::stable_sort(lenders, {}, [&](const Setting& each) {
    return std::pair(each.target != setting.target, each.threads != setting.threads);
  });
  return lenders;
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
    return std::ranges::count(report.lost_devices, address, &DeviceGone::address) > 0;
  });
  return options;
}

Result tune_own_code(const Options& options, const Limits& all) {
  // Everything is checked before the log is touched.
  TuneOptions limits = search_options(options, all);
  const Shard shard = options.shard.empty() ? Shard() : parse_shard(options.shard);
  Workload workload = usable_workload(options);
  const Programs programs = programs_for(options);
  Setting setting = setting_of_all(programs.runners, target_choice(options));
  require_runnable(setting);
  require_precision(workload.tasks, setting);
  setting.device.name = options.device_name;

  Log log(options.log, Log::Mode::Write);
  limits.lenders = lenders_for(options, log, setting);
  catch_interrupts();
  // Without a cache of the user's, the winners are kept just long enough to time the model.
  const WorkFolder folder;
  limits.cache = options.no_cache ? BuildCache(folder.path_of("cache")) : cache_for(options);
  if (options.sram_bytes > 0)
    workload = with_groups(workload, cover_within_sram(workload, setting, limits.cache));
  if (workload.model && limits.seconds)
    *limits.seconds -= all.seconds_taken() + std::min(kSecondsForWholeModel, *limits.seconds / 10);
  std::vector<ListedTask> groups =
      options.sram_bytes > 0 ? std::vector<ListedTask>() : groups_worth_tuning(workload, target_of(setting));
  if (shard.count > 1) {
    workload.model.reset();
    keep_shard(workload.tasks, shard);
    // The first shard has the dearest task, so the last gets the dearest group.
    keep_shard(groups, {shard.count + 1 - shard.number, shard.count});
  }
  TuneOptions for_groups = groups.empty() ? limits : split_off_for_groups(limits);
  for_groups.subject_kind = "group";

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
    time_whole_model(workload, log, report, limits.cache, without_lost_devices(device, report), all, result);
  }
  result.json["seconds"] = all.seconds_taken();
  limits.cache.trim();
  return result;
}

}  // namespace

Result tune_tasks(const Options& options) {
  const Limits limits = limits_from(options);
  if (is_address(options.device_name))
    throw InputError("--device-name '{}' would be taken for an address; choose another", options.device_name);
  if (options.retime && !std::filesystem::exists(options.log))
    throw InputError(
        "{}: no such log, so --retime has nothing to time; `hone log import` makes one from an export",
        options.log);
  if (is_npu_target(options.target)) catch_interrupts();
  Result result =
      is_npu_target(options.target) ? tune_on_npu(options, limits) : tune_own_code(options, limits);
  if (was_interrupted) {
    result.error = "interrupted; every finished trial is in the log, and the same command goes on from there";
    result.exit_status = kExitFailed;
  }
  return result;
}

}  // namespace hone
