// Builds candidates in child processes, so that a compiler that aborts or hangs costs one candidate and not
// the run.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "rpc/child.h"
#include "support/work_folder.h"
#include "tuner/build/worker.h"

namespace hone {

// One build worker for each of the host's cores, started when first needed and again after a loss.
class BuildPool {
 public:
  // `command` starts a process that calls serve_builds(). Building past `cutoff` throws OutOfTime.
  explicit BuildPool(std::vector<std::string> command, Deadline cutoff = Deadline::max());

  size_t size() const { return workers_.size(); }

  // Returns when all are done and the workers idle, so that building never disturbs timing. A worker that
  // dies or passes `timeout_each` gives its job an error. Results are in the order of the jobs. One call at a
  // time.
  std::vector<Built> build_all(const std::vector<BuildJob>& jobs, std::chrono::milliseconds timeout_each);

 private:
  WorkFolder folder_;  // For the workers' files, which one that is killed leaves.
  std::vector<std::string> command_;
  Deadline cutoff_;
  std::vector<std::unique_ptr<Child>> workers_;
};

}  // namespace hone
