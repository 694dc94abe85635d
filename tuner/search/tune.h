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
#include "requests/limits.h"
#include "requests/tuning.h"
#include "tuner/measure/device.h"
#include "tuner/search/task_search.h"
#include "tuner/verify/samples.h"

namespace hone {

struct TuneOptions {
  Limits limits;  // Its `is_interrupted` is called from several threads.
  // The search leaves this much of the time, and enough to run all tasks so often, for what follows it.
  double seconds_kept = 0;
  double runs_kept = 0;
  uint64_t seed = 0;
  std::string cores;  // As a CoreChoice has them.
  std::function<void(RunnerClient&)> prepare_runner = RunnerSetup().prepare;
  int64_t model_weight_bytes = 0;      // As a RunnerSetup has it.
  double patience_seconds = 180;       // With a device that is away, as for a reboot.
  std::vector<Setting> seed_settings;  // Whose best records are checked and timed here, before any search.
  SubjectKind subject_kind = SubjectKind::Task;
  TaskSamples samples;
  Ranker ranker = Ranker::Model;
  std::chrono::milliseconds build_timeout = std::chrono::seconds(30);
  BuildCache cache;  // Gets each winner, so that compiling from the log builds nothing.

  Listener listener;
};

// Skipped tasks are passed over. A task that cannot be verified gets a `problem`, and the others go on.
TuneReport tune(const std::vector<ListedTask>& tasks, Log& log, const Setting& setting,
                const Programs& programs, const TuneOptions& options);

}  // namespace hone
