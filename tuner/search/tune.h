// Tunes a list of tasks on one device or several equal ones, within a budget.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "db/log.h"
#include "ir/task.h"
#include "tuner/measure/device.h"
#include "tuner/search/limits.h"
#include "tuner/search/task_search.h"
#include "tuner/verify/samples.h"

namespace hone {

struct TunedTask {
  int index = 0;
  std::string name;
  int64_t weight = 1;
  SearchState state;  // Entries with equal keys share one search.
  double roofline_ms = 0;
  std::string problem;  // Why it could not be tuned.
  std::string label;    // For messages.
};

struct TuneReport {
  Setting setting;
  int64_t trials = 0;  // Of this run. Timing the defaults and the finals counts for none.
  int64_t failures = 0;
  double seconds = 0;
  bool was_interrupted = false;
  double rested_seconds = 0;  // That devices were left to cool, in all.
  std::vector<DeviceGone> lost_devices;
  bool has_no_device = false;
  std::vector<TunedTask> tasks;
};

struct TuneOptions {
  Limits limits;  // Its `is_interrupted` is called from several threads.
  // The search leaves this much of the time, and enough to run all tasks so often, for what follows it.
  double seconds_kept = 0;
  double runs_kept = 0;
  uint64_t seed = 0;
  TargetChoice flags;                  // For the cores and the limit on a launch.
  double patience_seconds = 180;       // With a device that is away, as for a reboot.
  std::vector<Setting> seed_settings;  // Whose best records are checked and timed here, before any search.
  std::string subject_kind = "task";
  TaskSamples samples;
  Ranker ranker = Ranker::Model;
  std::chrono::milliseconds build_timeout = std::chrono::seconds(30);
  BuildCache cache;  // Gets each winner, so that compiling from the log builds nothing.

  // Called often, with what is being done.
  std::function<void(const TuneReport&, const std::string& activity)> on_progress = [](const auto&,
                                                                                       const auto&) {};
};

// Skipped tasks are passed over. A task that cannot be verified gets a `problem`, and the others go on.
TuneReport tune(const std::vector<ListedTask>& tasks, Log& log, const Setting& setting,
                const Programs& programs, const TuneOptions& options);

}  // namespace hone
