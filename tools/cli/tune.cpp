// hone tune
#include <fmt/core.h>

#include <cmath>

#include "support/error.h"
#include "tools/cli/commands.h"

#include "frontend/arrays/tensor_files.h"
#include "support/work_folder.h"
#include "tools/cli/interrupts.h"
#include "tools/cli/npu.h"
#include "tools/cli/progress.h"
#include "tools/cli/tune_summary.h"
#include "tools/cli/whole_model.h"
#include "tuner/lookup/fusion_plan.h"
#include "tuner/measure/memory.h"
#include "tuner/search/shard.h"

namespace hone {
namespace {

constexpr double kUsualSeconds = 5 * 60;
// To build the whole model, and to time it.
constexpr double kSecondsForWholeModel = 8;
constexpr double kRunsForWholeModel = 12;
constexpr double kShareForGroups = 0.3;

Limits limits_from(const Options& options) {
  Limits limits{.trials = options.retime ? std::optional<int64_t>(0) : options.trials,
                .is_interrupted = was_interrupted};
  if (!options.time.empty()) {
    // Work in flight gets a moment more, and any run enough to reach its device.
    constexpr double kGraceSeconds = 0.5;
    constexpr double kLeastSeconds = 3;
    constexpr double kMostSeconds = 1e9;
    limits.seconds = parse_seconds(options.time);
    const std::chrono::duration<double> allowed(
        std::clamp(*limits.seconds + kGraceSeconds, kLeastSeconds, kMostSeconds));
    limits.cutoff =
        std::min(options.cutoff, limits.start + std::chrono::duration_cast<Deadline::duration>(allowed));
  }
  if (!limits.seconds && !limits.trials) limits.seconds = kUsualSeconds;
  return limits;
}

TuneOptions search_options(const Options& options, const Limits& limits) {
  TuneOptions search{.limits = limits,
                     .seed = options.seed,
                     .flags = target_choice(options),
                     .patience_seconds = parse_seconds(options.patience, "--patience")};
  if (options.ranker != "model") search.ranker = options.ranker == "prior" ? Ranker::Prior : Ranker::Random;
  return search;
}

// Their records count only once they have been checked and timed here, so any may lend.
std::vector<Setting> seed_settings_for(const Options& options, const Log& log, const Setting& setting) {
  if (!options.retime && options.records_from.empty()) return {};
  std::vector<Setting> seed_settings = log.settings();
  if (!options.records_from.empty()) device_named(seed_settings, options.records_from);
  std::erase_if(seed_settings, [&](const Setting& each) {
    return is_npu_target(each.target) || each.accelerator.empty() != setting.accelerator.empty() ||
           (!options.records_from.empty() && each.device.name != options.records_from);
  });
  std::ranges::stable_sort(seed_settings, {}, [&](const Setting& each) {
    return std::pair(each.target != setting.target, each.threads != setting.threads);
  });
  return seed_settings;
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

// A group that cannot be tuned is no failure: its steps stay apart.
void add_totals(const TuneReport& groups, TuneReport& report) {
  report.trials += groups.trials;
  report.failures += groups.failures;
  report.seconds = groups.seconds;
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

// The tasks, and then with a share of the budget the groups.
TuneReport tune_in_phases(const std::vector<ListedTask>& tasks, const std::vector<ListedTask>& groups,
                          Log& log, const Setting& setting, const Options& options, TuneOptions search,
                          const Limits& all) {
  const Limits both = search.limits;
  if (!groups.empty()) {
    search.seconds_kept = kShareForGroups * both.seconds.value_or(0);
    if (both.trials)
      *search.limits.trials -= static_cast<int64_t>(kShareForGroups * static_cast<double>(*both.trials));
  }
  ProgressDisplay display(all);
  search.on_progress = [&](const TuneReport& so_far, const std::string& activity) {
    display.show(so_far, activity);
  };
  TuneReport report = tune(tasks, log, setting, programs_for(options), search);
  if (groups.empty() || report.was_interrupted || report.has_no_device ||
      both.seconds_taken() >= both.seconds.value_or(INFINITY))
    return report;

  if (both.trials) search.limits.trials = *both.trials - *search.limits.trials;
  search.seconds_kept = 0;
  search.subject_kind = "group";
  search.on_progress = [&](const TuneReport& so_far, const std::string& activity) {
    TuneReport whole = report;
    add_totals(so_far, whole);
    display.show(whole, activity);
  };
  try {
    add_totals(tune(groups, log, setting, programs_for(without_lost_devices(options, report)), search),
               report);
  } catch (const OutOfTime&) {
    report.seconds = all.seconds_taken();
  }
  return report;
}

// For a model they are its own inputs, also where --task picks some of its tasks.
TaskSamples samples_from(const Options& options, const Workload& workload) {
  if (options.tensors.empty()) return {};
  const auto read = [&](const Task& task) {
    return read_tensor_files(options.tensors, task.at(task.inputs()), "it takes");
  };
  if (workload.model) return samples_in(workload, read(workload.model->signature), options.cutoff);
  if (is_model_file(options.input)) {
    Options whole = options;
    whole.tasks.clear();
    return samples_from(whole, selected_workload(whole));
  }
  if (workload.tasks.size() > 1)
    throw InputError("--inputs are for one task of a list; choose it with --task");
  const Task& task = workload.tasks[0].task.value();
  TaskSamples samples;
  for (std::string& input : read(task))
    samples[task_key(task)].push_back(std::make_shared<const std::string>(std::move(input)));
  return samples;
}

void warn_of_short_time(const TuneReport& report, const Options& options, Result& result) {
  if (options.time.empty() || report.was_interrupted || report.has_no_device) return;
  const auto untimed = std::ranges::count_if(
      report.tasks, [](const TunedTask& task) { return task.state.best_ms <= 0 && task.problem.empty(); });
  if (untimed > 0) {
    warn(result, fmt::format("--time {} was too small a budget: {} of {} tasks have not been timed. Run this "
                             "again to go on, or give it more.",
                             options.time, untimed, report.tasks.size()));
  } else if (report.trials == 0 && options.trials.value_or(1) > 0 && !options.retime) {
    warn(result, fmt::format("--time {} was too small a budget for any trial: only the defaults and the "
                             "log's best were timed. Give it more.",
                             options.time));
  }
}

Result tune_own_code(const Options& options, const Limits& all) {
  // Everything is checked before the log is touched.
  TuneOptions search = search_options(options, all);
  const Shard shard = options.shard.empty() ? Shard() : parse_shard(options.shard);
  Workload workload = usable_workload(options);
  const Setting probed = setting_of_all(programs_for(options).runners, search.flags);
  require_runnable(probed);
  require_precision(workload.tasks, probed);
  require_memory(
      {workload.tasks, workload.model ? std::optional(placed_on(*workload.model,
                                                                probed.accelerator.empty() ? kCpu : "opencl"))
                                      : std::nullopt},
      probed);
  search.samples = samples_from(options, workload);

  Log log(options.log, Log::Mode::Write);
  Setting setting = continued_setting(log, probed, search.flags);
  if (setting.threads != probed.threads)
    fmt::print(stderr, "Going on with the log's {} threads; --threads {} suits this device better.\n",
               setting.threads, probed.threads);
  setting.device.name = options.device_name;
  search.seed_settings = seed_settings_for(options, log, setting);
  defer_one_interrupt();

  // Without a cache of the user's, the winners are kept just long enough to time the model.
  const WorkFolder folder;
  search.cache = options.no_cache ? BuildCache(folder.path_of("cache")) : cache_for(options);
  if (options.sram_bytes > 0)
    workload = with_groups(workload, fusion_plan_within_sram(workload, setting, search.cache));
  std::vector<ListedTask> groups =
      options.sram_bytes > 0 ? std::vector<ListedTask>() : groups_worth_tuning(workload, target_of(setting));
  if (shard.count > 1) {
    workload.model.reset();
    keep_shard(workload.tasks, shard);
    // The first shard has the dearest task, so the last gets the dearest group.
    keep_shard(groups, {shard.count + 1 - shard.number, shard.count});
  }
  if (workload.model && all.seconds) {
    *search.limits.seconds -= std::min(kSecondsForWholeModel, *all.seconds / 10);
    search.runs_kept = kRunsForWholeModel;
  }

  const TuneReport report = tune_in_phases(workload.tasks, groups, log, setting, options, search, all);
  Result result = summarize(report);
  warn_of_short_time(report, options, result);
  if (workload.model && !report.was_interrupted && !report.has_no_device) {
    const Options device{.devices = options.devices,
                         .cores = options.cores,
                         .credentials = options.credentials,
                         .gpu = setting.accelerator,
                         .max_launch_ms = options.max_launch_ms,
                         .cutoff = options.cutoff};
    time_whole_model(workload, log, report, search.cache, without_lost_devices(device, report), all, result);
  }
  result.json["seconds"] = all.seconds_taken();
  search.cache.trim();
  return result;
}

}  // namespace

Result tune_tasks(const Options& given) {
  const Limits limits = limits_from(given);
  Options options = given;
  options.cutoff = limits.cutoff;
  if (is_address(options.device_name))
    throw InputError("--device-name '{}' would be taken for an address; choose another", options.device_name);
  if (options.retime && !std::filesystem::exists(options.log))
    throw InputError(
        "{}: no such log, so --retime has nothing to time; `hone log import` makes one from an export",
        options.log);
  if (is_npu_target(options.target) && !options.tensors.empty())
    throw InputError(
        "--inputs are for Hone's own kernels, and an NPU is checked on seeded ones; leave them out");
  if (is_npu_target(options.target)) defer_one_interrupt();
  Result result =
      is_npu_target(options.target) ? tune_on_npu(options, limits) : tune_own_code(options, limits);
  if (was_interrupted()) {
    result.error = "interrupted; every finished trial is in the log, and the same command goes on from there";
    result.exit_status = kExitFailed;
  }
  return result;
}

}  // namespace hone
