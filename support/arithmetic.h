// Integer helpers for extents and indices.
#pragma once

#include <cstdint>

namespace hone {

// Euclidean division, as in tensor expressions: the remainder is never negative. `divisor` is not zero.
constexpr int64_t euclidean_mod(int64_t value, int64_t divisor) {
  if (divisor == -1) return 0;
  const int64_t remainder = value % divisor;
  if (remainder >= 0) return remainder;
  return divisor > 0 ? remainder + divisor : remainder - divisor;
}

// `divisor` is positive in these three.
constexpr int64_t floor_div(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return -floor_div(-value, divisor);
}
constexpr int64_t round_up(int64_t value, int64_t divisor) {
  return ceil_div(value, divisor) * divisor;
}

// All integers from `lo` to `hi`, both included.
struct Interval {
  int64_t lo = 0;
  int64_t hi = 0;

  int64_t extent() const { return hi - lo + 1; }
  bool contains(Interval other) const { return lo <= other.lo && other.hi <= hi; }
  bool operator==(const Interval&) const = default;
};

// The valid indices of an axis.
constexpr Interval indices_of(int64_t extent) {
  return {0, extent - 1};
}

}  // namespace hone
