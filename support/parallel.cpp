#include "support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace hone {

size_t host_workers() {
  constexpr int kMostWorkers =
      16;  // Each build holds a copy of LLVM's state, and timing soon becomes the limit.
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::min(CPU_COUNT(&allowed), kMostWorkers)
                                                             : 1;
}

void for_each_in_parallel(size_t count, const std::function<void(size_t, size_t)>& action) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> shares;
  for (size_t worker = 0; worker < std::min(host_workers(), count); ++worker) {
    shares.push_back(std::async(std::launch::async, [&, worker] {
      for (size_t number = next++; number < count; number = next++) action(number, worker);
    }));
  }
  for (std::future<void>& share : shares) share.get();
}

}  // namespace hone
