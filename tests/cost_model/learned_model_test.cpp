#include "cost_model/learned_model.h"

#include <gtest/gtest.h>

#include "cost_model/prior.h"
#include "cost_model/statistics.h"
#include "ir/text/task_parser.h"
#include "schedules/lower.h"
#include "support/random_task.h"

namespace hone {
namespace {

struct Simulated {
  std::vector<Features> features;
  std::vector<double> times;
};

// A device on which packing, which the prior likes, is four times slower.
Simulated simulate(const Convolution& conv) {
  const Target target{isa_named("x86-64-avx2")};
  Space space(convolution_task(conv), target, prior_cycles);
  Rng rng(conv.filters);
  Simulated result;
  ScheduledTask scheduled = space.default_schedule();
  for (int k = 0; k < 200; ++k) {
    ScheduledTask varied = space.mutate(scheduled, rng);
    varied.tilings.back().pack = k % 2 == 0;
    result.features.push_back(features_of(varied, target));
    result.times.push_back(result.features.back().prior_cycles * (varied.tilings.back().pack ? 4 : 1));
  }
  return result;
}

TEST(LearnedModel, CarriesWhatThePriorMissesToAnotherTask) {
  const Simulated seen = simulate({.height = 30, .filters = 32, .taps = 1});
  const Simulated unseen = simulate({.width = 50, .filters = 48, .taps = 1});
  LearnedModel model;
  const double before = rank_correlation(model.predict(unseen.features), unseen.times).value_or(1);
  for (size_t k = 0; k < seen.times.size(); ++k) model.observe("seen", seen.features[k], seen.times[k]);
  model.refresh();
  EXPECT_LT(before, 0.7);
  EXPECT_GT(rank_correlation(model.predict(unseen.features), unseen.times).value_or(0), 0.9);
}

// xgboost refuses rows of another length than it was trained on, so this also finds trees that are outdated.
TEST(LearnedModel, StartsFromShippedTreesOnX86Alone) {
  const Simulated some = simulate({.height = 30, .filters = 32, .taps = 1});
  const auto predictions_for = [&](const char* target) {
    return LearnedModel(shipped_trees({isa_named(target)})).predict(some.features);
  };
  EXPECT_NE(predictions_for("x86-64-avx2"), LearnedModel().predict(some.features));
  EXPECT_EQ(predictions_for("arm64"), LearnedModel().predict(some.features));
}

TEST(Prior, KnowsThatRowsOfOneCacheSetEvictEachOther) {
  const auto thrashes = [](int depth) {
    const Program program =
        lower(parse_task(fmt::format("task t {{ input x: f32[56, {0}] const w: f32[{0}, 64] output y[i: 56, "
                                     "j: 64] = sum(k: {0}) x[i, k] * w[k, j] }}",
                                     depth)),
              {});
    const Tiling tiling{
        .vector_axis = 1, .lanes = 16, .tile = {14, 32, 1}, .block = {0, 0}, .order = {1, 0}, .pack = true};
    return estimate_nest(program, program.nests[0], tiling, {isa_named("x86-64-avx512")}).thrashes;
  };
  EXPECT_TRUE(thrashes(1024));
  EXPECT_FALSE(thrashes(1040));
}

TEST(Prior, HasARowForEachKindOfCore) {
  for (const auto& [model, row] :
       {std::pair("Cortex-A55 of Cortex-A76 + Cortex-A55", "in-order"), std::pair("cortex-a53", "in-order"),
        std::pair("Cortex-A76 of Cortex-A76 + Cortex-A55", "big"), std::pair("Cortex-A57", "big"),
        std::pair("Cortex-X2", "wide"), std::pair("AMD EPYC", "big")})
    EXPECT_EQ(core_profile_for(model).name, row) << model;
}

TEST(Statistics, GiveValuesWorkedOutByHand) {
  EXPECT_EQ(median({4, 1, 9, 2}), 3);
  EXPECT_DOUBLE_EQ(rank_correlation(std::vector{1., 2., 3., 4.}, std::vector{10., 30., 20., 99.}).value_or(0),
                   0.8);
  EXPECT_FALSE(rank_correlation(std::vector{1., 2.}, std::vector{5., 5.}));
}

}  // namespace
}  // namespace hone
