// Keeps a device from being tuned while it is throttled.
#pragma once

#include <cmath>
#include <functional>

namespace hone {

// Notices that a device has slowed down, as it does when hot, and lets it rest. Rounds are interleaved, so
// drift picks no winner; but a throttled core has another balance of arithmetic and memory than the one that
// users will meet.
class Thermostat {
 public:
  // `time_reference` times the same work each time. `rest` waits a second, or gives false at once if there is
  // no time for that. Does nothing unless a few seconds have passed since it last looked. `now_seconds`
  // counts from the start of the run, since resting is limited to a share of it.
  void regulate(double now_seconds, const std::function<double()>& time_reference,
                const std::function<bool()>& rest);

  double rested_seconds() const { return rested_seconds_; }

 private:
  double cool_time_ = INFINITY;  // The least time of the reference, or the new normal.
  int slow_in_a_row_ = 0;
  int seconds_without_cure_ = 0;
  double next_look_seconds_ = 0;
  double rested_seconds_ = 0;
};

}  // namespace hone
