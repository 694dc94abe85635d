#include "tuner/verify/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "ir/evaluation/exactness.h"
#include "schedules/space/space.h"
#include "tuner/verify/test_inputs.h"

namespace hone {
namespace {

constexpr int kRandomPoints = 48;
constexpr int64_t kLongestTail = 17;  // Past the widest vector.
constexpr int64_t kEnoughToJudge = 32;
constexpr double kMostly = 0.9;
constexpr double kNearlyAll = 0.99;  // Each integer that is left is compared exactly.

// The order matters, as an Expectation that runs out of steps keeps only the first points. Tiling goes wrong
// at edges, so the corners and the last positions along each axis come before the bulk of the random points.
Offsets points_of(const Shape& shape) {
  const Shape strides = dense_strides(shape);
  const int64_t elements = element_count(shape);
  Rng rng(static_cast<uint64_t>(elements));
  const auto anywhere = [&] { return static_cast<int64_t>(random_below(elements, rng)); };
  Offsets points;
  std::set<int64_t> taken;
  const auto add = [&](int64_t offset) {
    if (taken.insert(offset).second) points.values.push_back(offset);
  };

  add(elements - 1);
  add(anywhere());
  for (uint64_t corner = 0; corner < uint64_t{1} << shape.size(); ++corner) {
    int64_t offset = 0;
    for (size_t dim = 0; dim < shape.size(); ++dim)
      offset += ((corner >> dim) & 1U) != 0 ? (shape[dim] - 1) * strides[dim] : 0;
    add(offset);
  }
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    for (int64_t back = 1; back <= std::min(shape[dim], kLongestTail); ++back) {
      const int64_t base = anywhere();
      // A random element, moved along this axis to `back` places from its end.
      add(base + (shape[dim] - back - base / strides[dim] % shape[dim]) * strides[dim]);
    }
  }
  for (int k = 0; k < kRandomPoints; ++k) add(anywhere());
  return points;
}

// A wrong sum that is clamped to the same bound as the right one looks right. So elements at the least or the
// greatest value count as pinned, and an output that is nearly all pinned is saturated.
Evidence evidence_in(const Tensor& output, const OutputSummary& summary) {
  const int64_t elements = element_count(output.shape);
  const auto exceeds = [&](int64_t count, double share) {
    return static_cast<double>(count) > share * static_cast<double>(elements);
  };
  if (exceeds(summary.nans + summary.infinities, kMostly)) return Evidence::NotFinite;
  if (elements >= kEnoughToJudge && summary.at_least == elements) return Evidence::OneValue;
  // An output with just two values, such as a mask, is informative as long as both are common.
  const bool has_one_number = summary.at_least + summary.nans + summary.infinities == elements;
  const bool has_two = has_one_number || summary.at_least + summary.at_most == elements;
  const int64_t pinned =
      has_two ? std::max(summary.at_least, summary.at_most) : summary.at_least + summary.at_most;
  if (elements >= kEnoughToJudge && output.dtype != DType::Bool &&
      exceeds(pinned, is_float(output.dtype) ? kMostly : kNearlyAll))
    return Evidence::Saturated;
  return summary.nans > 0 ? Evidence::SomeNans : Evidence::Enough;
}

// 0 for two NaNs, or two equal infinities.
double distance(Scalar a, Scalar b) {
  if (std::isnan(a.real) || std::isnan(b.real))
    return std::isnan(a.real) == std::isnan(b.real) ? 0 : INFINITY;
  return a.real == b.real ? 0 : std::abs(a.real - b.real);
}

}  // namespace

std::vector<Offsets> sample_points(const Task& task) {
  std::vector<Offsets> points;
  for (const int position : task.outputs()) points.push_back(points_of(task.tensors[position].shape));
  return points;
}

Evidence evidence_in(const Task& task, const std::vector<OutputSummary>& outputs) {
  Evidence least = Evidence::Enough;
  auto summary = outputs.begin();
  for (const Tensor& output : task.at(task.outputs()))
    least = std::min(least, evidence_in(output, *summary++));
  return least;
}

Expectation::Expectation(const Task& task, AddTask tensors, int64_t most_steps, Deadline cutoff)
    : task_(&task),
      tensors_(std::move(tensors)),
      cutoff_(cutoff),
      points_(sample_points(task)),
      wanted_(evaluate(Jitter::None, most_steps)) {
  for (size_t k = 0; k < points_.size(); ++k) points_[k].values.resize(wanted_[k].size());
}

Expectation::Values Expectation::evaluate(Jitter jitter, int64_t most_steps) const {
  std::vector<const TensorSpec*> specs(task_->tensors.size());
  const std::vector<int> inputs = task_->inputs();
  for (size_t k = 0; k < inputs.size(); ++k) specs[inputs[k]] = &tensors_.inputs[k];
  Evaluator evaluator(
      *task_,
      [&](int tensor, int64_t offset) {
        return element_of(*specs[tensor], task_->tensors[tensor].dtype, offset);
      },
      jitter, cutoff_);

  Values values;
  for (const int position : task_->outputs()) {
    const std::vector<int64_t>& offsets = points_[values.size()].values;
    std::vector<Scalar>& own = values.emplace_back();
    while (own.size() < offsets.size() && (own.empty() || evaluator.steps() < most_steps))
      own.push_back(evaluator.at(position, offsets[own.size()]));
  }
  return values;
}

bool Expectation::is_finite() const {
  return std::ranges::all_of(wanted_ | std::views::join,
                             [](Scalar value) { return std::isfinite(value.real); });
}

// The most that jitter moves any sample of the output, with the margin of kTimesJitter.
double Expectation::rounding_error(Jitter jitter, size_t output) {
  if (!jittered_.contains(jitter)) jittered_[jitter] = evaluate(jitter, INT64_MAX);
  double most = 0;
  for (size_t n = 0; n < wanted_[output].size(); ++n)
    most = std::max(most, distance(jittered_[jitter][output][n], wanted_[output][n]));
  return kTimesJitter * most;
}

double Expectation::share_for_rounding(const std::vector<OutputSummary>& outputs) {
  double share = 0;
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (outputs[k].largest > 0)
      share = std::max(share, rounding_error(Jitter::OneWay, k) / outputs[k].largest);
  }
  return share;
}

// A float passes if |got - wanted| <= tolerance * max(the output's largest, |wanted|). If it does not, the
// task is evaluated again with jitter, to see whether rounding explains the error.
std::string Expectation::departure_of(const std::vector<OutputSummary>& outputs) {
  const std::vector<Tensor> tensors = task_->at(task_->outputs());
  for (size_t k = 0; k < tensors.size(); ++k) {
    const DType dtype = tensors[k].dtype;
    for (size_t n = 0; n < wanted_[k].size(); ++n) {
      const Scalar wanted = wanted_[k][n];
      const Scalar got = load_scalar(dtype, &outputs.at(k).samples.at(n * bytes_of(dtype)));
      const double error = distance(got, wanted);
      const double scale =
          std::max(outputs[k].largest, std::isfinite(wanted.real) ? std::abs(wanted.real) : 0);
      if ((error <= tensors_.tolerance * scale || error <= rounding_error(Jitter::OneWay, k) ||
           error <= rounding_error(Jitter::OtherWay, k)) &&
          is_within_steps(got.integer, wanted.integer, tensors_.outputs[k].steps_allowed))
        continue;
      const auto text = [&](Scalar value) {
        return is_float(dtype) ? fmt::format("{:g}", value.real) : fmt::format("{}", value.integer);
      };
      // A model's task has one output, whose name is not the model's.
      return fmt::format("element {} of {} is {}, and the evaluator gives {}", points_[k].values[n],
                         tensors.size() == 1 ? "the result" : fmt::format("'{}'", tensors[k].name), text(got),
                         text(wanted));
    }
  }
  return {};
}

}  // namespace hone
