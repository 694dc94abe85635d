// Compiles a task list into a library, with each task's best schedule from a log.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "schedules/program.h"
#include "tuner/lookup.h"

namespace hone {

struct ChosenSchedule {
  const ListedTask* listed = nullptr;
  ScheduledTask scheduled;  // The record's, or else the default.
  Lookup record;
};

// For each task that is not skipped. Without a log, all get their defaults.
std::vector<ChosenSchedule> choose_schedules(const std::vector<ListedTask>& tasks, const Log* log,
                                             const ChosenSetting& setting);

// The library's files by name. Equal arguments give equal bytes. Throws Failure.
std::map<std::string, std::string> compile_library(const std::vector<ChosenSchedule>& schedules,
                                                   const Setting& setting, const std::string& prefix,
                                                   const Programs& programs);

}  // namespace hone
