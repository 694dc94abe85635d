// The devices of one run, and the threads that feed them.
#pragma once

#include <atomic>
#include <list>

#include "tuner/thermostat.h"
#include "tuner/workshop.h"

namespace hone {

struct Station {
  Testbed testbed;
  Thermostat thermostat;
  bool is_gone = false;
};

// Callers, and the work that they pass, hold the workshop's mutex. Work that throws DeviceGone only retires
// its station.
class Fleet {
 public:
  using Work = std::function<void(Station&)>;

  // Connects to each device. `has_time` says whether the run goes on, and is called from any thread.
  Fleet(Workshop& shop, const std::vector<Endpoint>& endpoints, const TargetChoice& choice,
        double patience_seconds, std::function<bool()> has_time);

  // Also false once some work has failed, or was cut off.
  bool has_time() const { return !has_failed_ && has_time_(); }
  int64_t devices_left() const;
  const std::vector<DeviceGone>& losses() const { return losses_; }
  double rested_seconds() const;

  void on_any_device(const Work& work);
  void on_every_device(const Work& work);

  // For a station that the caller occupies, and that has just been busy.
  void let_cool(Station& station, double now_seconds);

 private:
  bool rest(std::chrono::milliseconds duration) const;
  void guarded(Station& station, const Work& work);

  Workshop& shop_;
  std::function<bool()> has_time_;
  std::atomic<bool> has_failed_ = false;
  std::list<Station> stations_;
  std::vector<DeviceGone> losses_;
};

}  // namespace hone
