// Comparing kernels on a machine whose speed wanders. Only times taken in the same round are ever compared.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace hone {

// For each kernel, a time in ms from each round. The incumbent is first.
using RoundTimes = std::vector<std::vector<double>>;

// The median, over the rounds, of a kernel's time as a share of the incumbent's.
double ratio_to_incumbent(const RoundTimes& times, size_t kernel);

// The kernel with the least such ratio.
size_t fastest_of(const RoundTimes& times);

// A bound that the true ratio of two kernels' times is below with a chance of about 95%, whatever the noise's
// distribution.
double ratio_at_most(const std::vector<double>& times, const std::vector<double>& rival_times);

// How far a kernel's own times spread, as a share of their median; the median of that over the kernels.
double noise_of(const RoundTimes& times);

struct Challenge {
  RoundTimes times;  // Of the incumbent and the challenger.
  bool wins = false;
};

// Drops a clear loser after one round. A challenger that looks faster must show it again in fresh rounds,
// since among hundreds of equals some always look faster. `time_rounds` times both for that many more rounds.
Challenge challenge(const std::function<RoundTimes(int rounds)>& time_rounds);

}  // namespace hone
