// Heat is inferred from the time of a fixed piece of work, so no sensor is needed. The device is hot once
// that time is kHotRatio times its best at two looks in a row, so a single disturbed look starts no rest. It
// then rests a second at a time until it is within kCoolRatio. The gap between the two ratios is hysteresis,
// which keeps it from resting again at once.
#include "tuner/measure/thermostat.h"

#include <algorithm>

namespace hone {
namespace {

constexpr double kSecondsBetweenLooks = 2;
constexpr double kHotRatio = 1.25;
constexpr double kCoolRatio = 1.1;
constexpr int kLooksToBeSure = 2;
constexpr int kLongestRestSeconds = 15;
constexpr double kMostShareResting = 0.25;

}  // namespace

void Thermostat::regulate(double now_seconds, const std::function<double()>& time_reference,
                          const std::function<bool()>& rest) {
  if (now_seconds < next_look_seconds_) return;
  next_look_seconds_ = now_seconds + kSecondsBetweenLooks;
  double time = time_reference();
  cool_time_ = std::min(cool_time_, time);
  slow_in_a_row_ = time > kHotRatio * cool_time_ ? slow_in_a_row_ + 1 : 0;
  if (slow_in_a_row_ < kLooksToBeSure) return;

  int rested = 0;
  while (time > kCoolRatio * cool_time_ &&
         rested_seconds_ + 1 <= kMostShareResting * (now_seconds + rested) && rest()) {
    ++rested;
    ++rested_seconds_;
    time = time_reference();
    // What no rest cures is not heat, and becomes the new normal.
    if (++seconds_without_cure_ == kLongestRestSeconds) cool_time_ = time;
  }
  if (time <= kCoolRatio * cool_time_) seconds_without_cure_ = 0;
  next_look_seconds_ += rested;
}

}  // namespace hone
