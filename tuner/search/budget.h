// Which task gets the next trials.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace hone {

// What is known of one task's search.
struct Prospect {
  int64_t weight = 1;  // How often the task runs.
  double best_ms = 0;
  double roofline_ms = 0;
  int64_t trials = 0;  // Those of earlier runs in the log too.
  int64_t trials_since_gain = 0;
  double seconds_per_trial = 1;
  bool is_exhausted = false;  // It gets no more trials.
};

// The position of the task whose weighted latency can be expected to fall fastest: that grows with its
// distance from the roofline, and shrinks while its trials bring nothing. Tasks without a trial come before
// all others. Nothing if all are exhausted.
std::optional<size_t> most_promising(std::span<const Prospect> prospects);

// Whether so many trials have brought nothing that more are not worth it. Fewer suffice at the roofline.
bool has_levelled_off(double best_ms, double roofline_ms, int64_t trials_since_gain);

}  // namespace hone
