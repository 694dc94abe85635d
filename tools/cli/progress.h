#pragma once

#include <string>

#include "tuner/search/tune.h"

namespace hone {

struct WeightedTimes {
  double default_ms = 0;
  double best_ms = 0;
  double roofline_ms = 0;
  double claimed_ms = 0;  // As best_ms, without the gains that are within the noise.
  double noise = 0;       // The tasks', each by its share of the time.
};

// Over the tasks that have been timed.
WeightedTimes weighted_times(const TuneReport& report);

// On standard error: one line that is redrawn on a terminal, and a plain line now and then elsewhere.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(const Limits& limits);
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  // The clock is the whole run's.
  void show(const TuneReport& report, const std::string& activity);

 private:
  const Limits& limits_;
  bool is_live_;
  double next_plain_line_seconds_ = 0;
};

}  // namespace hone
