#include "tuner/fleet.h"

#include <algorithm>
#include <future>
#include <thread>

namespace hone {

Fleet::Fleet(Workshop& shop, const std::vector<Endpoint>& endpoints, const TargetChoice& choice,
             double patience_seconds, std::function<bool()> has_time)
    : shop_(shop), has_time_(std::move(has_time)) {
  const auto waits = [=, this](double seconds_away) {
    return seconds_away < patience_seconds && rest(std::chrono::milliseconds(500));
  };
  for (const Endpoint& endpoint : endpoints) stations_.push_back({Testbed({endpoint, choice, waits})});
}

int64_t Fleet::devices_left() const {
  return std::ranges::count(stations_, false, &Station::is_gone);
}

double Fleet::rested_seconds() const {
  double seconds = 0;
  for (const Station& station : stations_) seconds += station.thermostat.rested_seconds();
  return seconds;
}

bool Fleet::rest(std::chrono::milliseconds duration) const {
  if (!has_time()) return false;
  std::this_thread::sleep_for(duration);
  return true;
}

void Fleet::guarded(Station& station, const Work& work) {
  try {
    work(station);
  } catch (const DeviceGone& reason) {
    if (!std::exchange(station.is_gone, true)) losses_.push_back(reason);
  } catch (const OutOfTime&) {
    has_failed_ = true;
  } catch (...) {
    has_failed_ = true;
    throw;
  }
}

void Fleet::on_any_device(const Work& work) {
  for (Station& station : stations_) {
    if (!station.is_gone) guarded(station, work);
    if (!station.is_gone) return;
  }
}

// A device other than this machine gets two threads, so that one builds while the other times.
void Fleet::on_every_device(const Work& work) {
  std::vector<std::future<void>> threads;
  for (Station& station : stations_) {
    for (int count = station.testbed.device().boot == host_boot() ? 1 : 2; count > 0 && !station.is_gone;
         --count) {
      threads.push_back(std::async(std::launch::async, [&] {
        const std::scoped_lock lock(shop_.mutex);
        guarded(station, work);
      }));
    }
  }
  shop_.waiting([&] { std::ranges::for_each(threads, &std::future<void>::wait); });
  for (std::future<void>& thread : threads) thread.get();
}

void Fleet::let_cool(Station& station, double now_seconds) {
  if (station.testbed.device().is_emulated) return;
  Thermostat thermostat = station.thermostat;  // Reports read the station's own meanwhile.
  shop_.waiting([&] {
    thermostat.regulate(
        now_seconds, [&] { return station.testbed.time_arithmetic(); },
        [&] { return rest(std::chrono::seconds(1)); });
  });
  station.thermostat = thermostat;
}

}  // namespace hone
