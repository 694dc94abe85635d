// The winners of other tasks, from which the search for a similar one starts.
#pragma once

#include <map>

#include "schedules/space/space.h"

namespace hone {

// Holds one winner for each task key.
class WarmStarts {
 public:
  // Replaces the task's earlier one.
  void add(const std::string& key, const Space& space, const ScheduledTask& winner);

  // Those of the few other tasks that are most like this one, adapted to its space; the nearest first. A task
  // whose main nest is at an infinite distance is never offered, so there may be none.
  std::vector<ScheduledTask> for_task(const std::string& key, Space& space) const;

 private:
  struct WarmStart {
    Nest plain_nest;  // Tasks are compared by this, as a winner's nests depend on its algorithm.
    ScheduledTask winner;
  };
  std::map<std::string, WarmStart> winners_;
};

}  // namespace hone
