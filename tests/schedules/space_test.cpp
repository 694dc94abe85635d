#include "schedules/space/space.h"

#include "cost_model/prior.h"
#include "schedules/loops.h"
#include "schedules/lower.h"
#include "schedules/space/knobs.h"
#include "support/checks.h"
#include "support/random_task.h"

namespace hone {
namespace {

TEST(Schedules, RoundTripThroughTextAndStayWithinTheLimits) {
  Rng rng(1);
  for (int k = 0; k < 100; ++k) {
    const Task task = random_task(rng);
    const Target target{known_isas()[k % known_isas().size()], 1 + k % 4};
    Space space(task, target, prior_cycles);
    ScheduledTask scheduled = space.sample(rng);
    for (int step = 0; step < 10; ++step, scheduled = space.mutate(scheduled, rng)) {
      const std::string text = to_text(scheduled.schedule());
      ASSERT_EQ(apply_schedule(task, parse_schedule(text), target.isa).schedule(), scheduled.schedule())
          << text;
      for (size_t nest = 0; nest < scheduled.tilings.size(); ++nest)
        ASSERT_TRUE(is_within_limits(scheduled.program->nests[nest], scheduled.tilings[nest], target))
            << text;
    }
  }
}

TEST(Schedules, TheDefaultOfAConvolutionFusesVectorisesPacksAndUsesThreads) {
  const Task task = convolution_task({.height = 64, .width = 64, .channels = 48, .filters = 48, .taps = 1});
  for (const Isa& isa : known_isas()) {
    const ScheduledTask scheduled = Space(task, {isa, 2}, prior_cycles).default_schedule();
    ASSERT_EQ(scheduled.tilings.size(), 1) << isa.name;
    const Tiling& tiling = scheduled.tilings[0];
    EXPECT_EQ(tiling.lanes, native_lanes(isa));
    EXPECT_GE(tile_size(scheduled.program->nests[0], tiling).accumulators, 8);
    EXPECT_TRUE(tiling.parallel);
  }
}

TEST(Schedules, ThatDoNotFitAreRefused) {
  const Task task = convolution_task({});
  const Isa isa = isa_named("x86-64-avx2");
  Schedule schedule = Space(task, {isa}, prior_cycles).default_schedule().schedule();
  schedule.tilings.begin()->second.tile[0] = 1000;
  EXPECT_THAT(refusal_of([&] { apply_schedule(task, schedule, isa); }), testing::HasSubstr("does not fit"));
  EXPECT_THAT(refusal_of([] { parse_schedule("s0 stored sideways"); }), testing::HasSubstr("syntax error"));
}

}  // namespace
}  // namespace hone
