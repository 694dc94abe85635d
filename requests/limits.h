#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "support/error.h"

namespace hone {

// The budget of a run. The first limit reached ends it.
struct Limits {
  std::optional<double> seconds;
  std::optional<int64_t> trials;
  std::function<bool()> is_interrupted = [] { return false; };
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  Deadline cutoff = Deadline::max();  // When work in flight is abandoned, with OutOfTime.

  double seconds_taken() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  bool allow_more_than(int64_t trials_done) const {
    return !is_interrupted() && (!trials || trials_done < *trials) &&
           (!seconds || seconds_taken() < *seconds);
  }
};

}  // namespace hone
