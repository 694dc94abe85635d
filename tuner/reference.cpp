#include "tuner/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ir/evaluator.h"
#include "ir/exactness.h"
#include "rpc/client.h"
#include "rpc/seeded.h"
#include "schedules/space.h"

namespace hone {
namespace {

constexpr int kRandomPoints = 48;
constexpr int64_t kLongestTail = 17;  // Past the widest vector.
// Where one point depends on a whole layer, the evaluator stops after about a second and the first few
// points.
constexpr int64_t kMostEvaluatorSteps = 10'000'000;
constexpr size_t kLeastPoints = 4;
constexpr int64_t kEnoughToJudge = 32;
constexpr double kMostly = 0.9;
constexpr double kNearlyAll = 0.99;  // Each integer that is left is compared exactly.

constexpr uint64_t kInputSeed = 1;
// For float inputs that declare no range.
constexpr auto kUsualRanges =
    std::to_array<ValueRange>({{-1, 1}, {-0.125, 0.125}, {0.25, 1}, {-0.01, 0.01}, {0.01, 0.05}, {-8, 8}});

// A real layer's dead channels have such biases and scales that a mix of them saturates every result. This
// gives each constant of several elements the range that its use calls for, with sums scaled by about
// 2^-bits.
Task with_even_channels(Task task, int bits) {
  const auto set_range = [&](const Expr& operand, ValueRange range) {
    if (operand.op() != Op::Read) return;
    Tensor& tensor = task.tensors[operand.id()];
    if (tensor.role == Role::Constant && element_count(tensor.shape) > 1) tensor.range = range;
  };
  const double factor = std::ldexp(1, -bits);
  for (const int position : task.stages()) {
    visit(task.tensors[position].body, [&](const Expr& node) {
      if (node.op() == Op::ShiftRound) set_range(node.arg(1), {bits - 1.0, bits + 1.0});
      if (node.op() == Op::Cast && node.arg(0).dtype() == DType::I8) set_range(node.arg(0), {-127, 127});
      for (const Expr& operand : node.args()) {
        if (node.op() == Op::Add && !is_float(node.dtype())) set_range(operand, {-32 / factor, 32 / factor});
        if (node.op() == Op::Mul && is_float(node.dtype())) set_range(operand, {factor / 2, factor});
      }
    });
  }
  return task;
}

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
      add(base + (shape[dim] - back - base / strides[dim] % shape[dim]) * strides[dim]);
    }
  }
  for (int k = 0; k < kRandomPoints; ++k) add(anywhere());
  return points;
}

}  // namespace

std::vector<AddTask> inputs_to_try(const Task& task) {
  std::vector<AddTask> all;
  for (const ValueRange usual : kUsualRanges) all.push_back(describe_tensors(task, usual, kInputSeed));
  if (!std::ranges::any_of(task.at(task.stages()), is_narrow, &Tensor::dtype)) return all;
  for (const int bits : {14, 11, 8})
    all.insert(all.begin() + 1,
               describe_tensors(with_even_channels(task, bits), kUsualRanges[0], kInputSeed));
  return all;
}

std::vector<Offsets> sample_points(const Task& task) {
  std::vector<Offsets> points;
  for (const int position : task.outputs()) points.push_back(points_of(task.tensors[position].shape));
  return points;
}

std::string weakness_of(const Task& task, const std::vector<OutputSummary>& outputs) {
  const std::vector<int> positions = task.outputs();
  for (size_t k = 0; k < positions.size(); ++k) {
    const Tensor& output = task.tensors[positions[k]];
    const OutputSummary& summary = outputs.at(k);
    const int64_t elements = element_count(output.shape);
    if (!is_float(output.dtype) && !is_narrow(output.dtype)) continue;
    if (summary.nans > 0 || 2 * summary.infinities > elements)
      return fmt::format("'{}' is not finite", output.name);

    // An output with just two values, such as a mask, is informative as long as both are common.
    const bool is_two_valued = summary.at_least + summary.at_most == elements;
    const int64_t pinned =
        is_two_valued ? std::max(summary.at_least, summary.at_most) : summary.at_least + summary.at_most;
    if (elements >= kEnoughToJudge &&
        static_cast<double>(pinned) >
            (is_float(output.dtype) ? kMostly : kNearlyAll) * static_cast<double>(elements)) {
      return fmt::format("'{}' is mostly saturated", output.name);
    }
  }
  return {};
}

std::string departure_from_evaluator(const Task& task, const AddTask& tensors,
                                     const std::vector<Offsets>& points,
                                     const std::vector<OutputSummary>& outputs) {
  std::vector<const TensorSpec*> specs(task.tensors.size());
  const std::vector<int> inputs = task.inputs();
  for (size_t k = 0; k < inputs.size(); ++k) specs[inputs[k]] = &tensors.inputs[k];
  Evaluator evaluator(task, [&](int tensor, int64_t offset) {
    const double value = seeded_value(*specs[tensor], offset);
    return specs[tensor]->is_float ? Scalar{.real = value} : Scalar{.integer = static_cast<int64_t>(value)};
  });

  const std::vector<int> positions = task.outputs();
  for (size_t k = 0; k < positions.size(); ++k) {
    const Tensor& output = task.tensors[positions[k]];
    const std::vector<int64_t>& offsets = points[k].values;
    for (size_t n = 0; n < offsets.size() && (n < kLeastPoints || evaluator.steps() < kMostEvaluatorSteps);
         ++n) {
      const Scalar wanted = evaluator.at(positions[k], offsets[n]);
      const Scalar got = load_scalar(output.dtype, &outputs.at(k).samples.at(n * bytes_of(output.dtype)));
      const bool is_close = got.real == wanted.real ||
                            std::abs(got.real - wanted.real) <= tensors.tolerance * outputs[k].largest;
      if (!is_close || !is_within_steps(got.integer, wanted.integer, tensors.outputs[k].steps_allowed)) {
        const auto text = [&](Scalar value) {
          return is_float(output.dtype) ? fmt::format("{:g}", value.real) : fmt::format("{}", value.integer);
        };
        return fmt::format("element {} of '{}' is {}, and the evaluator gives {}", offsets[n], output.name,
                           text(got), text(wanted));
      }
    }
  }
  return {};
}

}  // namespace hone
