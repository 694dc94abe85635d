// What the searches of one run share, and how the threads that feed several devices take turns.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "cost_model/learned_model.h"
#include "db/log.h"
#include "support/at_exit.h"
#include "tuner/build/build_pool.h"
#include "tuner/build/cache.h"
#include "tuner/measure/measurer.h"
#include "tuner/search/proposer.h"
#include "tuner/search/warm_starts.h"

namespace hone {

// A thread works on any of this, and on any search, only while it holds `mutex`. It lets go while it waits
// for builds or for a device, which is nearly all the time.
struct SearchContext {
  Log& log;
  Setting setting;
  BuildPool builders;
  Ranker ranker;
  Rng rng;
  std::chrono::milliseconds build_timeout;
  BuildCache cache;
  std::vector<Setting> seed_settings;  // Whose best records are tried here too.
  LearnedModel model;
  WarmStarts warm_starts;
  std::mutex mutex;
  std::map<std::string, std::mutex> machines;  // By boot id.

  // Runs `action` without `mutex`, which the caller holds, and takes it again even after an exception. Other
  // threads may have changed anything here by then.
  template <typename Action>
  auto waiting(const Action& action) {
    mutex.unlock();
    const AtExit returns([&] { mutex.lock(); });
    return action();
  }

  // A machine builds or times one thing at a time, so that where the host is also the device, neither
  // disturbs the other. `mutex` is released during the wait, since the thread that has the machine needs it
  // to finish.
  std::unique_lock<std::mutex> occupy(const std::string& boot);

  // Occupies the host, so the caller must not have done so. There is a kernel for each job, in order; one
  // that failed to build holds the error.
  std::vector<Kernel> build(const std::vector<BuildJob>& jobs);
};

// As DeviceReport::boot, for this machine.
std::string host_boot();

}  // namespace hone
