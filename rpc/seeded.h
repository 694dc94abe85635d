// Test inputs as a function of their offset, so that the host can work out any element without the tensor
// crossing the wire. Part of the protocol.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "rpc/protocol.h"

namespace hone {

// The nearest half towards zero, so that a GPU is given exactly the value that the host works with. A half
// has 13 fewer bits of mantissa than a float, and ends at 65504; what would be denormal becomes 0.
inline float cut_to_half(float value) {
  constexpr uint32_t kKeptBits = ~uint32_t{0} << 13U;
  return std::abs(value) < 0x1p-14F
             ? 0
             : std::bit_cast<float>(std::bit_cast<uint32_t>(std::clamp(value, -65504.0F, 65504.0F)) &
                                    kKeptBits);
}

inline float cut_to_bfloat(float value) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0xFFFF0000U);
}

// As std::floor(), which is in a library that the runner does without.
inline double rounded_down(double value) {
  if (std::abs(value) >= 0x1p52) return value;
  const auto whole = static_cast<double>(static_cast<int64_t>(value));
  return whole > value ? whole - 1 : whole;
}

// Uniform from `lo` to `hi`; a whole number for integer tensors.
inline double seeded_value(const TensorSpec& spec, int64_t offset) {
  // SplitMix64.
  uint64_t bits = spec.seed + 0x9E3779B97F4A7C15U * (static_cast<uint64_t>(offset) + 1);
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  // 24 bits of each factor make the product exact, so that fusing it with the sum changes nothing.
  const double unit = static_cast<int32_t>(bits >> 40U) * 0x1p-24;
  const double width = static_cast<float>(spec.hi / 2 - spec.lo / 2 + (spec.is_float ? 0 : 0.5));
  const double value = spec.lo + 2 * unit * width;
  if (spec.is_half) return (spec.is_bfloat ? cut_to_bfloat : cut_to_half)(static_cast<float>(value));
  return spec.is_float ? static_cast<float>(value) : std::min(rounded_down(value), spec.hi);
}

}  // namespace hone
