#include "tuner/build/build_pool.h"

#include "support/parallel.h"

namespace hone {

BuildPool::BuildPool(std::vector<std::string> command, Deadline cutoff)
    : command_(std::move(command)), cutoff_(cutoff), workers_(host_workers()) {
  command_.insert(command_.begin(), {"env", "TMPDIR=" + folder_.path().string()});
}

std::vector<Built> BuildPool::build_all(const std::vector<BuildJob>& jobs,
                                        std::chrono::milliseconds timeout_each) {
  std::vector<Built> results(jobs.size());
  for_each_in_parallel(jobs.size(), [&](size_t k, size_t thread) {
    std::unique_ptr<Child>& worker = workers_.at(thread);
    if (!worker) worker = std::make_unique<Child>(command_, cutoff_);
    try {
      results[k] = decode<Built>(worker->exchange(encode(jobs[k]), timeout_each));
    } catch (const ChildLost& lost) {
      results[k] = {.error = std::string("the build worker: ") + lost.what(), .timed_out = lost.timed_out()};
      worker.reset();
    }
  });
  return results;
}

}  // namespace hone
