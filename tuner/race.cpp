#include "tuner/race.h"

#include <algorithm>
#include <array>

#include "cost_model/statistics.h"

namespace hone {
namespace {

struct Heat {
  int rounds;
  double ratio_to_go_on;
};

constexpr auto kHeats = std::to_array<Heat>({{1, 1.3}, {2, 1.03}, {2, 0.995}});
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
