// A device whose times are known, for testing the search. `faulty-worker simulates` writes a kernel's time
// after its code, and `stand_in_runner.py --simulates` reports that time, with some noise.
#pragma once

#include <cmath>

#include "schedules/schedule.h"

namespace hone {

// For this task. It has one nest, whose first two axes are the output's.
constexpr const char* kSimulatedTask = R"(task dense {
  input x: f32[48, 32]
  const w: f32[32, 96]
  output y[i: 48, j: 96] = sum(k: 32) x[i, k] * w[k, j] })";

constexpr double kBestSimulatedMs = 1;

// It likes what no prior would: few rows in a tile, and weights that are not packed. Each knob counts by
// itself, so the way to the best can be learned.
inline double simulated_ms(const Schedule& schedule) {
  const Tiling& tiling = schedule.tilings.rbegin()->second;
  const auto octaves = [](int64_t value, double best) {
    return std::abs(std::log2(static_cast<double>(value) / best));
  };
  return kBestSimulatedMs + 0.3 * octaves(tiling.tile.at(0), 2) + 0.3 * octaves(tiling.tile.at(1), 16) +
         0.2 * octaves(tiling.tile.back(), 2) + (tiling.vector_axis == 1 ? 0 : 0.5) + (tiling.pack ? 0.3 : 0);
}

}  // namespace hone
