#include "tuner/lookup/overrides.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/text/task_parser.h"

namespace hone {
namespace {

TEST(Overrides, OnlyThoseStayThatGainOverAllOfATasksStepsInMostRounds) {
  Workload workload{.model = Model{.steps = {{0}, {1}, {2}, {1}}}};
  Overrides all;
  for (const int extent : {1, 2, 3}) {
    const Task task =
        parse_task(fmt::format("task t {{ input x: f32[{0}] output y[i: {0}] = -x[i] }}", extent));
    workload.tasks.push_back({.task = task});
    all[task_key(task)] = {"best", "default"};
  }
  // The first task gains once, by luck. The second gains in one step, and loses more in the other.
  const RoundTimes without{{1, 2, 3}, {1, 2, 3}, {1, 2, 3}, {1, 2, 3}};
  const RoundTimes with{{0.1, 2, 3}, {0.8, 1.6, 2.4}, {0.9, 1.8, 9}, {1.5, 3, 4.5}};
  EXPECT_THAT(those_that_gain(all, workload, without, with),
              testing::ElementsAre(testing::Key(task_key(workload.tasks[2].task.value()))));
}

}  // namespace
}  // namespace hone
