// Wall time, by the monotonic clock.
#pragma once

#include <chrono>

namespace hone {

template <typename Action>
double ms_taken_by(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace hone
