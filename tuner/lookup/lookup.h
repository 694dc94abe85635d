// Finding a task's best record in a log, and saying why there is none.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/log.h"
#include "ir/task.h"
#include "tuner/measure/device.h"

namespace hone {

// What the flags say about whose records are wanted.
struct RecordChoice {
  std::string device;        // A name in the log, an address, or empty.
  std::string records_from;  // A name in the log, or empty.
  TargetChoice target;
};

struct ChosenSetting {
  Setting compile_for;
  Setting records_of;                    // Another device's only with `records_from`.
  std::vector<ListedTask> former_tasks;  // As RecordFinder takes them.
};

// The one setting that fits the flags and has records of these tasks; if none does, the device's own. Throws
// InputError, with the choices, if several do. `probe` asks the device at the address, or this machine, and
// is called only if the log cannot tell.
ChosenSetting choose_setting(const Log& log, const std::vector<ListedTask>& tasks, const RecordChoice& choice,
                             const std::function<Device()>& probe);

// The setting in which to go on tuning. An earlier release took a thread for each hardware thread, left the
// release out of a Mali's driver, and knew no profile for some Malis. Where the log has what it chose and not
// `setting`, this is that: so the same command still adds to the same records.
Setting continued_setting(const Log& log, Setting setting, const TargetChoice& choice);

// Throws InputError, with the names that there are.
Device device_named(const std::vector<Setting>& settings, const std::string& name);

struct Lookup {
  std::optional<FinalRound> best;  // Set when the task counts as tuned.
  int64_t trials = 0;
  std::string miss;              // Otherwise why not, with the nearest record and what differs.
  const Task* former = nullptr;  // If set, the record is this task's: see ir/edition.h.
  bool is_overridden = false;    // Within its model; then `best` has that schedule and its time.
};

// Looks up many tasks in one setting.
class RecordFinder {
 public:
  // `former` are the model's tasks that an earlier release had and this one has not. They must outlive the
  // lookups.
  RecordFinder(const Log& log, Setting setting, std::span<const ListedTask> former = {})
      : log_(log), setting_(std::move(setting)), former_(former) {}

  Lookup find(const ListedTask& listed);

 private:
  Lookup record_of(const Task& task) const;
  std::string explain_miss(const Task& task);

  const Log& log_;
  Setting setting_;
  std::span<const ListedTask> former_;
  std::optional<std::vector<Subject>> subjects_;  // Read at the first miss.
};

}  // namespace hone
