// The devices of one run, and the threads that feed them.
#pragma once

#include <atomic>
#include <list>

#include "requests/tuning.h"
#include "tuner/measure/thermostat.h"
#include "tuner/search/context.h"

namespace hone {

struct PooledDevice {
  Measurer measurer;
  Thermostat thermostat;
  bool is_gone = false;
};

// Callers, and the work that they pass, hold the context's mutex. Work that throws DeviceGone only retires
// its device.
class DevicePool {
 public:
  using Work = std::function<void(PooledDevice&)>;

  // Connects to each device. `has_time` says whether the run goes on, and is called from any thread.
  DevicePool(SearchContext& context, const std::vector<Endpoint>& endpoints, const RunnerSetup& setup,
             double patience_seconds, std::function<bool()> has_time);

  // Also false once some work has failed, or was cut off.
  bool has_time() const { return !has_failed_ && has_time_(); }
  int64_t devices_left() const;
  const std::vector<LostDevice>& losses() const { return losses_; }
  double rested_seconds() const;

  void on_any_device(const Work& work);
  void on_every_device(const Work& work);

  // For a device that the caller occupies, and that has just been busy.
  void let_cool(PooledDevice& device, double now_seconds);

 private:
  bool rest(std::chrono::milliseconds duration) const;
  void guarded(PooledDevice& device, const Work& work);

  SearchContext& context_;
  std::function<bool()> has_time_;
  std::atomic<bool> has_failed_ = false;
  std::list<PooledDevice> devices_;
  std::vector<LostDevice> losses_;
};

}  // namespace hone
