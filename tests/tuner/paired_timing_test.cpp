#include "tuner/measure/paired_timing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tuner/search/budget.h"

namespace hone {
namespace {

// Heats up until everything takes 1.8 times as long, with noise and the odd interruption on top.
class DriftingDevice {
 public:
  explicit DriftingDevice(unsigned seed) : rng_(seed) {}

  double random_true_ms() { return std::uniform_real_distribution(1.0, 1.6)(rng_); }

  RoundTimes time(const std::vector<double>& true_ms, int rounds) {
    RoundTimes times(true_ms.size());
    for (int round = 0; round < rounds; ++round) {
      for (size_t turn = 0; turn < true_ms.size(); ++turn) {
        const size_t k = round % 2 == 0 ? turn : true_ms.size() - 1 - turn;
        const double heat = 1.8 - 0.8 * std::exp(-++samples_ / 150);
        const double noise = std::normal_distribution(1.0, 0.02)(rng_) + (rng_() % 25 == 0 ? 0.5 : 0);
        times[k].push_back(true_ms[k] * heat * noise);
      }
    }
    return times;
  }

 private:
  std::mt19937 rng_;
  double samples_ = 0;
};

TEST(Race, HeatDoesNotPickTheWinner) {
  int good_choices = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    DriftingDevice device(seed);
    double incumbent_ms = 1.3;
    double best_ms = incumbent_ms;
    std::vector<std::pair<double, double>> estimated_and_true{{incumbent_ms, incumbent_ms}};
    for (int trial = 0; trial < 60; ++trial) {
      const double true_ms = device.random_true_ms();
      best_ms = std::min(best_ms, true_ms);
      const Challenge result =
          challenge([&](int rounds) { return device.time({incumbent_ms, true_ms}, rounds); });
      estimated_and_true.emplace_back(incumbent_ms * ratio_to_incumbent(result.times, 1), true_ms);
      if (result.wins) incumbent_ms = true_ms;
    }
    std::ranges::sort(estimated_and_true);
    std::vector finalists{incumbent_ms};
    for (size_t k = 0; k < 4; ++k) finalists.push_back(estimated_and_true[k].second);
    good_choices += finalists[fastest_of(device.time(finalists, 7))] <= 1.03 * best_ms ? 1 : 0;
  }
  EXPECT_GE(good_choices, 95);
}

TEST(Race, AClearLoserCostsOneRound) {
  DriftingDevice device(0);
  const Challenge result = challenge([&](int rounds) { return device.time({1, 3}, rounds); });
  EXPECT_FALSE(result.wins);
  EXPECT_EQ(result.times[0].size(), 1);
}

TEST(Race, EqualKernelsSeldomShowAClearGainAndUnequalOnesDo) {
  std::mt19937_64 rng(1);
  std::lognormal_distribution<double> noise(0, 0.05);
  const auto samples = [&](double ms) {
    std::vector<double> times(13);
    std::ranges::generate(times, [&] { return ms * noise(rng); });
    return times;
  };
  int false_gains = 0;
  int true_gains = 0;
  for (int k = 0; k < 1000; ++k) {
    false_gains += static_cast<int>(ratio_at_most(samples(1), samples(1)) < 1);
    true_gains += static_cast<int>(ratio_at_most(samples(0.9), samples(1)) < 1);
  }
  EXPECT_LT(false_gains, 70);
  EXPECT_GT(true_gains, 950);
}

TEST(Budget, GoesToUntriedTasksAndThenWhereTheWeightedTimeCanFallMost) {
  std::vector<Prospect> tasks{{.weight = 1, .best_ms = 10, .roofline_ms = 9.5, .trials = 5},
                              {.weight = 8, .best_ms = 1, .roofline_ms = 0.5, .trials = 5},
                              {.weight = 1, .best_ms = 0.01}};
  EXPECT_EQ(most_promising(tasks), 2);
  tasks[2].trials = 1;
  EXPECT_EQ(most_promising(tasks), 1);
  tasks[1].trials_since_gain = 500;
  EXPECT_EQ(most_promising(tasks), 0);
  for (Prospect& task : tasks) task.is_exhausted = true;
  EXPECT_FALSE(most_promising(tasks));
}

}  // namespace
}  // namespace hone
