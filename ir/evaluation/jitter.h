// What float32 can reach on given inputs. An evaluation with jitter moves each term of a sum, and each result
// that rounds freely, by a few roundings. How far that moves the outputs is how far any right implementation
// may be from them: little for most inputs, and much where a model is ill-conditioned.
#pragma once

#include <cstdint>

namespace hone {

// The two ways are mirror images, so that a value near a threshold crosses it in one of them.
enum class Jitter : int8_t { None = 0, OneWay = 1, OtherWay = -1 };

// Multiplies by 1 + e or 1 - e, with e between 2^-22 and 2^-21: four to eight times the largest relative
// error of one f32 rounding. `tensor` and `place` seed the direction and the size.
inline double jittered(double value, Jitter jitter, int tensor, int64_t place) {
  uint64_t bits = (static_cast<uint64_t>(tensor) << 40U) + static_cast<uint64_t>(place) + 1;
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 29U)) * 0xBF58476D1CE4E5B9U;
  const double size = (1 + static_cast<double>(bits >> 56U) / 256) * 0x1p-22;
  return value * (1 + static_cast<int>(jitter) * (((bits >> 55U) & 1U) == 0 ? size : -size));
}

// An error may be this many times what jitter causes. It leaves room for Winograd's algorithm.
constexpr double kTimesJitter = 8;

}  // namespace hone
