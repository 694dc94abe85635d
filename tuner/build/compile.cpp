#include "tuner/build/compile.h"

#include "ir/text/printer.h"
#include "ir/text/task_parser.h"
#include "schedules/lower.h"
#include "support/error.h"
#include "support/parallel.h"
#include "tuner/build/build_pool.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

void apply_override(const Overrides& overrides, const Task& task, Lookup& record) {
  const auto found = overrides.empty() ? overrides.end() : overrides.find(task_key(task));
  if (found == overrides.end() || !record.best || record.best->winner != found->second.loser) return;
  record.best->winner = found->second.schedule;
  record.best->winner_ms = record.best->default_ms;
  record.is_overridden = true;
}

std::optional<ScheduledTask> schedule_in(const Lookup& record, Space& space, const Setting& setting,
                                         const BuildCache& cache) {
  if (!record.best) return std::nullopt;
  if (!record.former) return logged_schedule(space, record.best->winner);
  Space former = make_space(*record.former, setting);
  const std::optional<ScheduledTask> winner = logged_schedule(former, record.best->winner);
  if (!winner) return std::nullopt;
  // It has not been timed on this task, so the prior may veto it.
  constexpr double kMostDearer = 1.25;
  const ScheduledTask adapted = space.adapted(*winner);
  const ScheduledTask standard = cache.default_schedule(space);
  return space.fits(*adapted.program) && space.total_cost(adapted) <= kMostDearer * space.total_cost(standard)
             ? adapted
             : standard;
}

}  // namespace

std::vector<ChosenSchedule> choose_schedules(const std::vector<ListedTask>& tasks, const Log* log,
                                             const ChosenSetting& setting, const BuildCache& cache,
                                             const Overrides& overrides) {
  std::optional<RecordFinder> finder;
  if (log != nullptr) finder.emplace(*log, setting.records_of, setting.former_tasks);
  std::vector<ChosenSchedule> chosen;
  for (const ListedTask& listed : tasks) {
    if (listed.task)
      chosen.push_back({&listed, {}, finder ? finder->find(listed) : Lookup{.miss = "no log was given"}});
  }
  for_each_in_parallel(chosen.size(), [&](size_t k, size_t /*worker*/) {
    auto& [listed, scheduled, record] = chosen[k];
    apply_override(overrides, listed->task.value(), record);
    Space space = make_space(listed->task.value(), setting.compile_for);
    const std::optional<ScheduledTask> revived = schedule_in(record, space, setting.compile_for, cache);
    if (record.best && !revived)
      record = {.miss = fmt::format("its record does not fit {} or needs a newer Hone",
                                    setting.compile_for.target)};
    scheduled = revived ? *revived : cache.default_schedule(space);
  });
  return chosen;
}

Library with_kernels(Library library, const std::vector<ChosenSchedule>& schedules, const Programs& programs,
                     const BuildCache& cache) {
  constexpr std::chrono::minutes kLongestBuild(10);
  const Isa& isa = library.target.isa;
  std::vector<BuildJob> jobs;
  std::vector<size_t> unbuilt;
  for (const auto& [listed, scheduled, record] : schedules) {
    BuildJob job{canonical_text(listed->task.value()), to_text(scheduled.schedule()), std::string(isa.name),
                 false};
    const std::optional<std::string> object = cache.object_of(job);
    if (!object) {
      jobs.push_back(std::move(job));
      unbuilt.push_back(library.entries.size());
    }
    library.entries.push_back({listed->index, listed->task.value(), {}, object.value_or("")});
  }

  std::vector<Built> results = BuildPool(programs.worker, programs.cutoff).build_all(jobs, kLongestBuild);
  for (size_t k = 0; k < results.size(); ++k) {
    LibraryEntry& entry = library.entries[unbuilt[k]];
    if (!results[k].error.empty()) throw Failure("building task {}: {}", entry.index, results[k].error);
    entry.object = std::move(results[k].object);
    cache.keep_object(jobs[k], entry.object);
  }
  cache.trim();

  for_each_in_parallel(schedules.size(), [&](size_t k, size_t /*worker*/) {
    LibraryEntry& entry = library.entries[k];
    // From the same text as the worker's plan, as the order of the tensors decides where their buffers lie.
    entry.plan = plan_kernel(
        apply_schedule(parse_task(canonical_text(entry.task)), schedules[k].scheduled.schedule(), isa), isa);
  });
  return library;
}

}  // namespace hone
