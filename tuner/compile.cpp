#include "tuner/compile.h"

#include <utility>

#include "codegen/library.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "tuner/build_pool.h"
#include "tuner/history.h"

namespace hone {

std::vector<ChosenSchedule> choose_schedules(const std::vector<ListedTask>& tasks, const Log* log,
                                             const ChosenSetting& setting) {
  std::optional<RecordFinder> finder;
  if (log != nullptr) finder.emplace(*log, setting.records_of);
  std::vector<ChosenSchedule> chosen;
  for (const ListedTask& listed : tasks) {
    if (!listed.task) continue;
    Space space = make_space(*listed.task, setting.compile_for);
    Lookup record = finder ? finder->find(*listed.task) : Lookup{.miss = "no log was given"};
    const std::optional<ScheduledTask> revived =
        record.best ? revive(space, record.best->winner) : std::nullopt;
    if (record.best && !revived) {
      record = {.miss = fmt::format("its record does not fit {} or needs a newer Hone",
                                    setting.compile_for.target)};
    }
    chosen.push_back({&listed, revived ? *revived : space.default_schedule(), std::move(record)});
  }
  return chosen;
}

std::map<std::string, std::string> compile_library(const std::vector<ChosenSchedule>& schedules,
                                                   const Setting& setting, const std::string& prefix,
                                                   const Programs& programs) {
  constexpr std::chrono::minutes kLongestBuild(10);
  Library library{prefix, target_of(setting)};
  std::vector<BuildJob> jobs;
  for (const ChosenSchedule& each : schedules) {
    const LibraryEntry& entry =
        library.entries.emplace_back(LibraryEntry{each.listed->index, each.listed->task.value()});
    jobs.push_back({canonical_text(entry.task), to_text(each.scheduled.schedule()), setting.target, prefix,
                    entry.index});
  }
  std::vector<Built> results = BuildPool(programs.worker).build_all(jobs, kLongestBuild);
  for (size_t k = 0; k < results.size(); ++k) {
    Built& built = results[k];
    if (!built.error.empty()) throw Failure("building task {}: {}", jobs[k].library_index, built.error);
    library.entries[k].memory = {built.packed_bytes, built.shared_scratch_bytes, built.thread_scratch_bytes};
    library.entries[k].object = std::move(built.code);
  }
  return build_library(library);
}

}  // namespace hone
