#include "backends/split/placement.h"

#include <gtest/gtest.h>

#include <cmath>

#include "schedules/space/space.h"

namespace hone {
namespace {

// Each step reads one or two earlier memories. Some write a further part of the one before.
Model random_model(size_t steps, Rng& rng) {
  Model model{.memories = {{Memory::Kind::Input, 0, 4000}}};
  for (size_t k = 0; k < steps; ++k) {
    const bool is_part = k > 0 && random_below(4, rng) == 0;
    const size_t readable = model.memories.size() - (is_part ? 1 : 0);
    Step& step = model.steps.emplace_back();
    for (size_t reads = 1 + random_below(2, rng); reads > 0; --reads)
      step.arguments.push_back({static_cast<int>(random_below(readable, rng))});
    if (!is_part)
      model.memories.push_back({random_below(4, rng) == 0 ? Memory::Kind::Output : Memory::Kind::Arena, 0,
                                static_cast<int64_t>(random_below(8000, rng))});
    step.arguments.push_back({static_cast<int>(model.memories.size()) - 1});
  }
  return model;
}

TEST(Split, OfSimulatedDevicesIsTheBestOfAll) {
  constexpr size_t kSteps = 9;
  const HandOverTimes hand_overs{0.1, 0.5, 1e-4};
  Rng rng(1);
  int mixed = 0;
  for (int round = 0; round < 40; ++round) {
    const Model model = random_model(kSteps, rng);
    const auto draw = [&] { return static_cast<double>(random_below(50, rng)) / 10; };
    std::vector<StepTimes> times(kSteps);
    for (StepTimes& each : times) each = {draw(), random_below(8, rng) == 0 ? INFINITY : draw()};

    double least_ms = INFINITY;
    for (size_t choice = 0; choice < size_t{1} << kSteps; ++choice) {
      GpuSteps on_gpu(kSteps);
      for (size_t k = 0; k < kSteps; ++k) on_gpu[k] = (choice >> k & 1U) != 0;
      least_ms = std::min(least_ms, split_ms(model, on_gpu, times, hand_overs));
    }
    const GpuSteps chosen = fastest_split(model, times, hand_overs);
    EXPECT_NEAR(split_ms(model, chosen, times, hand_overs), least_ms, 1e-9);
    mixed += static_cast<int>(std::count(chosen.begin(), chosen.end(), true) % kSteps != 0);
  }
  EXPECT_GT(mixed, 20);
}

TEST(Split, CountsEachCrossingOnce) {
  // Both of the GPU's steps read the input, and the second writes the output.
  const Model model{
      .memories = {{Memory::Kind::Input, 0, 100}, {Memory::Kind::Arena, 0, 20}, {Memory::Kind::Output, 0, 3}},
      .steps = {{.arguments = {{0}, {1}}}, {.arguments = {{0}, {1}, {2}}}}};
  const std::vector<StepTimes> times(2);
  EXPECT_EQ(split_ms(model, {true, true}, times, {0, 1000, 1}), 2103);
  EXPECT_EQ(split_ms(model, {true, false}, times, {0, 1000, 1}), 2120);
  EXPECT_EQ(split_ms(model, {false, true}, times, {0, 1000, 1}), 3123);
  EXPECT_EQ(split_ms(model, {false, false}, times, {0, 1000, 1}), 0);
}

}  // namespace
}  // namespace hone
