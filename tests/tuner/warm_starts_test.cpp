#include "tuner/search/warm_starts.h"

#include <gmock/gmock.h>

#include "cost_model/prior.h"
#include "support/random_task.h"
#include "tuner/search/budget.h"

namespace hone {
namespace {

Space space_of(const Convolution& conv) {
  return {convolution_task(conv), {isa_named("x86-64-avx2"), 2}, prior_cycles};
}

TEST(WarmStarts, CarryTheNearestTasksTileOver) {
  WarmStarts warm_starts;
  for (const auto& [key, filters, rows] : {std::tuple("far", 256, 2), std::tuple("near", 32, 3)}) {
    Space space = space_of({.height = 30, .width = 30, .filters = filters, .taps = 1});
    ScheduledTask winner = space.default_schedule();
    winner.tilings[0].tile = {rows, 16, 1};
    warm_starts.add(key, space, winner);
  }
  Space space = space_of({.height = 20, .width = 20, .filters = 48, .taps = 1});
  const std::vector<ScheduledTask> adapted = warm_starts.for_task("own", space);
  ASSERT_EQ(adapted.size(), 2);
  EXPECT_THAT(adapted[0].tilings[0].tile, testing::ElementsAre(3, 16, 1));
  EXPECT_THAT(warm_starts.for_task("near", space), testing::SizeIs(1));
}

TEST(WarmStarts, AndNeighboursAreLegalForAnyPairOfTasks) {
  Rng rng(GTEST_FLAG_GET(random_seed));
  for (const char* name : {"x86-64-vnni", "arm64", "mali-valhall"}) {
    for (int k = 0; k < 30; ++k) {
      Space from(random_task(rng), {isa_named(name), 2}, prior_cycles);
      Space to(k % 3 == 0 ? from.task() : random_task(rng), from.target(), prior_cycles);
      const ScheduledTask adapted = to.adapted(random_schedule(from, rng));
      EXPECT_NO_THROW(to.apply(adapted.schedule()));
      for (const ScheduledTask& near : to.neighbours(adapted)) EXPECT_NO_THROW(to.apply(near.schedule()));
    }
  }
}

TEST(Budget, GivesUpSoonerAtTheRoofline) {
  EXPECT_FALSE(has_levelled_off(1.02, 1, 50));
  EXPECT_TRUE(has_levelled_off(1.02, 1, 200));
  EXPECT_FALSE(has_levelled_off(2, 1, 200));
  EXPECT_TRUE(has_levelled_off(2, 1, 1000));
}

}  // namespace
}  // namespace hone
