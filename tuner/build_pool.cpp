#include "tuner/build_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

namespace hone {
namespace {

constexpr int kMostWorkers = 16;  // Each holds a copy of LLVM's state, and timing soon becomes the limit.

int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace

BuildPool::BuildPool(std::vector<std::string> command)
    : command_(std::move(command)), workers_(std::min(usable_cores(), kMostWorkers)) {}

std::vector<Built> BuildPool::build_all(const std::vector<BuildJob>& jobs,
                                        std::chrono::milliseconds timeout_each) {
  std::vector<Built> results(jobs.size());
  std::atomic<size_t> next = 0;
  const auto feed = [&](std::unique_ptr<Child>& worker) {
    for (size_t k = next++; k < jobs.size(); k = next++) {
      if (!worker) worker = std::make_unique<Child>(command_);
      try {
        results[k] = decode<Built>(worker->exchange(encode(jobs[k]), timeout_each));
      } catch (const ChildLost& lost) {
        results[k] = {.error = std::string("the build worker: ") + lost.what(),
                      .timed_out = lost.timed_out()};
        worker.reset();
      }
    }
  };
  std::vector<std::future<void>> feeders;
  for (size_t k = 0; k < std::min(workers_.size(), jobs.size()); ++k)
    feeders.push_back(std::async(std::launch::async, feed, std::ref(workers_[k])));
  for (std::future<void>& feeder : feeders) feeder.get();
  return results;
}

}  // namespace hone
