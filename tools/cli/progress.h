// What a command shows while it works.
#pragma once

#include <string>

#include "requests/tuning.h"

namespace hone {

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
