// A slow spell of the machine stretches both times of a round about alike, and so cancels in their ratio. The
// median of the ratios then ignores the odd round in which only one of the two was disturbed.
#include "tuner/measure/paired_timing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cost_model/statistics.h"

namespace hone {
namespace {

// One stage of a challenge. It adds `rounds`, and the challenger goes on only if its median ratio over all
// rounds so far is at most `ratio_to_go_on`. The bar tightens as the evidence grows.
struct Heat {
  int rounds;
  double ratio_to_go_on;
};

constexpr auto kHeats = std::to_array<Heat>({{1, 1.3}, {2, 1.03}, {2, 0.995}});
// The verdict rests on these rounds alone, as the heats have selected for luck. With independent noise, an
// equal kernel wins 6 or more of 8 with a chance of 37 / 256, or 14%; and its median must also show a gain of
// 0.7%.
constexpr int kDecidingRounds = 8;
constexpr int kRoundsToWin = 6;
constexpr double kRatioToWin = 0.993;

std::vector<double> ratios(const RoundTimes& times, size_t kernel) {
  std::vector<double> each;
  for (size_t round = 0; round < times[0].size(); ++round)
    each.push_back(times[kernel][round] / times[0][round]);
  return each;
}

void append(RoundTimes& times, const RoundTimes& more) {
  times.resize(more.size());
  for (size_t k = 0; k < more.size(); ++k) times[k].insert(times[k].end(), more[k].begin(), more[k].end());
}

}  // namespace

double ratio_to_incumbent(const RoundTimes& times, size_t kernel) {
  return median(ratios(times, kernel));
}

size_t fastest_of(const RoundTimes& times) {
  size_t fastest = 0;
  for (size_t k = 1; k < times.size(); ++k) {
    if (ratio_to_incumbent(times, k) < ratio_to_incumbent(times, fastest)) fastest = k;
  }
  return fastest;
}

// The sign test's bound for a median, by the normal approximation. Of n ratios, the number above the true
// median is binomial, with the mean n / 2 and the deviation sqrt(n) / 2, and 1.645 deviations leave 5% on one
// side. That gives the second largest of 8 ratios, and the sixth largest of 20. Under 8 rounds it is the
// largest, and under 5 even that falls short of 95%.
double ratio_at_most(const std::vector<double>& times, const std::vector<double>& rival_times) {
  constexpr double kDeviations = 1.645;
  std::vector<double> each = ratios({rival_times, times}, 1);
  std::ranges::sort(each, std::greater<>());
  const auto rounds = static_cast<double>(each.size());
  return each[static_cast<size_t>(std::max((rounds - 1 - kDeviations * std::sqrt(rounds)) / 2, 0.0))];
}

// A kernel's spread is the range of its times without the fastest and the slowest fifth.
double noise_of(const RoundTimes& times) {
  std::vector<double> spreads;
  for (std::vector<double> own : times) {
    std::ranges::sort(own);
    const size_t outliers = own.size() / 5;
    spreads.push_back((own[own.size() - 1 - outliers] - own[outliers]) / median(own));
  }
  return median(spreads);
}

Challenge challenge(const std::function<RoundTimes(int rounds)>& time_rounds) {
  Challenge result;
  for (const Heat heat : kHeats) {
    append(result.times, time_rounds(heat.rounds));
    if (ratio_to_incumbent(result.times, 1) > heat.ratio_to_go_on) return result;
  }
  const RoundTimes deciding = time_rounds(kDecidingRounds);
  const auto rounds_won = std::ranges::count_if(ratios(deciding, 1), [](double ratio) { return ratio < 1; });
  result.wins = rounds_won >= kRoundsToWin && ratio_to_incumbent(deciding, 1) < kRatioToWin;
  append(result.times, deciding);
  return result;
}

}  // namespace hone
