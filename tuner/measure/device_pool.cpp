#include "tuner/measure/device_pool.h"

#include <algorithm>
#include <future>
#include <thread>

namespace hone {

DevicePool::DevicePool(SearchContext& context, const std::vector<Endpoint>& endpoints,
                       const RunnerSetup& setup, double patience_seconds, std::function<bool()> has_time)
    : context_(context), has_time_(std::move(has_time)) {
  const auto waits = [=, this](double seconds_away) {
    return seconds_away < patience_seconds && rest(std::chrono::milliseconds(500));
  };
  for (const Endpoint& endpoint : endpoints) devices_.push_back({Measurer({endpoint, setup, waits})});
}

int64_t DevicePool::devices_left() const {
  return std::ranges::count(devices_, false, &PooledDevice::is_gone);
}

double DevicePool::rested_seconds() const {
  double seconds = 0;
  for (const PooledDevice& device : devices_) seconds += device.thermostat.rested_seconds();
  return seconds;
}

bool DevicePool::rest(std::chrono::milliseconds duration) const {
  if (!has_time()) return false;
  std::this_thread::sleep_for(duration);
  return true;
}

void DevicePool::guarded(PooledDevice& device, const Work& work) {
  try {
    work(device);
  } catch (const DeviceGone& reason) {
    if (!std::exchange(device.is_gone, true)) losses_.push_back({reason.address(), reason.what()});
  } catch (const OutOfTime&) {
    has_failed_ = true;
  } catch (...) {
    has_failed_ = true;
    throw;
  }
}

void DevicePool::on_any_device(const Work& work) {
  for (PooledDevice& device : devices_) {
    if (!device.is_gone) guarded(device, work);
    if (!device.is_gone) return;
  }
}

// A device other than this machine gets two threads, so that one builds while the other times.
void DevicePool::on_every_device(const Work& work) {
  std::vector<std::future<void>> threads;
  for (PooledDevice& device : devices_) {
    for (int count = device.measurer.device().boot == host_boot() ? 1 : 2; count > 0 && !device.is_gone;
         --count) {
      threads.push_back(std::async(std::launch::async, [&] {
        const std::scoped_lock lock(context_.mutex);
        guarded(device, work);
      }));
    }
  }
  context_.waiting([&] { std::ranges::for_each(threads, &std::future<void>::wait); });
  for (std::future<void>& thread : threads) thread.get();
}

void DevicePool::let_cool(PooledDevice& device, double now_seconds) {
  if (device.measurer.device().is_emulated) return;
  Thermostat thermostat = device.thermostat;  // Reports read the device's own meanwhile.
  context_.waiting([&] {
    thermostat.regulate(
        now_seconds, [&] { return device.measurer.time_arithmetic(); },
        [&] { return rest(std::chrono::seconds(1)); });
  });
  device.thermostat = thermostat;
}

}  // namespace hone
