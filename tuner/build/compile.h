// Compiles tasks, with each one's best schedule from a log.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/library.h"
#include "schedules/program.h"
#include "tuner/build/cache.h"
#include "tuner/lookup/lookup.h"
#include "tuner/lookup/overrides.h"
#include "tuner/measure/device.h"

namespace hone {

struct ChosenSchedule {
  const ListedTask* listed = nullptr;
  ScheduledTask scheduled;  // The record's, or else the default.
  Lookup record;
};

// For each task that is not skipped. Without a log, all get their defaults.
std::vector<ChosenSchedule> choose_schedules(const std::vector<ListedTask>& tasks, const Log* log,
                                             const ChosenSetting& setting, const BuildCache& cache,
                                             const Overrides& overrides = {});

// Gives `library` an entry for each schedule. Equal arguments give equal bytes. Throws Failure.
Library with_kernels(Library library, const std::vector<ChosenSchedule>& schedules, const Programs& programs,
                     const BuildCache& cache);

}  // namespace hone
