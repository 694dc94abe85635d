#include "tuner/verify/stress.h"

#include <fmt/format.h>

#include <algorithm>

namespace hone {
namespace {

// Such an error is in most elements, so a few points show it.
constexpr int64_t kMostEvaluatorSteps = 50'000;

bool needs_stress(const Task& task) {
  const auto sums_floats = [](const Tensor& stage) {
    return stage.reduce == Reduce::Sum && is_float(stage.dtype);
  };
  return task.precision == Precision::Fp32 && std::ranges::any_of(task.tensors, sums_floats) &&
         std::ranges::all_of(task.at(task.outputs()), is_float, &Tensor::dtype);
}

}  // namespace

StressTests::StressTests(const Task& task, Deadline cutoff) : task_(&task) {
  if (!needs_stress(task)) return;
  const AddTask noise = noise_for(task, task.tensors, task.inputs(), 1);
  for (const Stress stress : {Stress::Bright, Stress::Flat}) {
    Expectation expected(task, stressed(noise, task, stress), kMostEvaluatorSteps, cutoff);
    if (expected.is_finite()) tests_.emplace_back(stress, std::move(expected));
  }
}

std::string StressTests::fault_of(const Kernel& kernel, Measurer& measurer) {
  for (auto& [stress, expected] : tests_) {
    const std::string departure = measurer.departure_on(*task_, kernel, expected);
    if (!departure.empty()) return fmt::format("on {} inputs, {}", to_text(stress), departure);
  }
  return {};
}

}  // namespace hone
