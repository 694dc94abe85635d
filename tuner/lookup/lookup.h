// Finding a task's best record in a log, and saying why there is none.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/log.h"
#include "ir/task.h"
#include "requests/library.h"

namespace hone {

struct ChosenSetting {
  Setting compile_for;
  Setting records_of;                    // Another device's only with `records_from`.
  std::vector<ListedTask> former_tasks;  // As RecordFinder takes them.
};

// Throws InputError, with the names that there are.
Device device_named(const std::vector<Setting>& settings, const std::string& name);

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
