#include "tuner/verify/test_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "rpc/client.h"
#include "rpc/seeded.h"
#include "tuner/verify/input_hints.h"

namespace hone {
namespace {

constexpr uint64_t kInputSeed = 1;
constexpr size_t kMostLandmarks = 4;

// For float inputs that declare no range.
constexpr auto kUsualRanges =
    std::to_array<ValueRange>({{-1, 1}, {-0.125, 0.125}, {0.25, 1}, {-0.01, 0.01}, {0.01, 0.05}, {-8, 8}});
constexpr ValueRange kBright{250, 255};

Scalar as_element(double value) {
  return {value, std::abs(value) < 0x1p62 ? static_cast<int64_t>(value) : 0};
}

// Half of the elements become the value that is sought, or the only one. A range that the task declares
// stands.
void follow(const InputHint& hint, const Tensor& input, TensorSpec& spec) {
  if (input.range || input.dtype == DType::Bool) return;
  TensorSpec drawn = spec;
  if (hint.whole_numbers) {
    std::tie(drawn.lo, drawn.hi) = std::pair(hint.whole_numbers->lo, hint.whole_numbers->hi);
    drawn.is_float = drawn.is_half = false;
  }
  const TensorSpec coin{.is_float = false, .hi = 1, .seed = ~spec.seed};
  spec.data.resize(spec.elements * spec.element_bytes);
  for (int64_t k = 0; k < spec.elements; ++k) {
    const double value = hint.sought && (spec.elements == 1 || seeded_value(coin, k) > 0)
                             ? *hint.sought
                             : seeded_value(drawn, k);
    store_scalar(input.dtype, as_element(value), &spec.data[k * spec.element_bytes]);
  }
}

AddTask following(const std::map<int, InputHint>& hints, const Task& task, const std::vector<int>& positions,
                  AddTask tensors) {
  const std::vector<int> own = task.inputs();
  for (size_t k = 0; k < own.size(); ++k) {
    if (const auto hint = hints.find(positions[k]); hint != hints.end())
      follow(hint->second, task.tensors[own[k]], tensors.inputs[k]);
  }
  return tensors;
}

// For the activations that leave their range open.
AddTask within(ValueRange range, const Task& task) {
  AddTask tensors = describe_tensors(task, kUsualRanges[0], kInputSeed);
  auto spec = tensors.inputs.begin();
  for (const Tensor& input : task.at(task.inputs())) {
    const bool is_open = input.role == Role::Activation && !input.range && input.dtype != DType::Bool;
    if (is_open && !is_narrow(input.dtype)) std::tie(spec->lo, spec->hi) = std::pair(range.lo, range.hi);
    if (!spec->is_float) std::tie(spec->lo, spec->hi) = std::pair(std::floor(spec->lo), std::ceil(spec->hi));
    ++spec;
  }
  return tensors;
}

AddTask holding(const std::vector<Bytes>& samples, const Task& task) {
  AddTask tensors = describe_tensors(task, kUsualRanges[0], kInputSeed);
  for (size_t k = 0; k < samples.size(); ++k) tensors.inputs[k].data = *samples[k];
  return tensors;
}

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

}  // namespace

std::string_view to_text(Stress stress) {
  return stress == Stress::Bright ? "bright" : "flat";
}

AddTask noise_for(const Task& task, const std::vector<Tensor>& expressions, const std::vector<int>& positions,
                  uint64_t seed) {
  return following(hints_in(expressions), task, positions, describe_tensors(task, kUsualRanges[0], seed));
}

// Bright values lie in the top kBrightShare of an input's range, or in kBright for floats that declare none.
// A sum of such terms grows steadily, so its rounding errors are large beside the differences between them.
AddTask stressed(AddTask tensors, const Task& task, Stress stress) {
  constexpr double kBrightShare = 0.02;
  constexpr double kFlatAt = 0.46;  // Of the bright range; no round number, so that its sums must round.
  auto next = tensors.inputs.begin();
  for (const Tensor& input : task.at(task.inputs())) {
    TensorSpec& spec = *next++;
    if (input.role != Role::Activation || !spec.data.empty() || !(spec.is_float || is_narrow(input.dtype)))
      continue;
    ValueRange range = input.range || !spec.is_float
                           ? ValueRange{std::lerp(spec.hi, spec.lo, kBrightShare), spec.hi}
                           : kBright;
    if (stress == Stress::Flat) range.lo = range.hi = std::lerp(range.lo, range.hi, kFlatAt);
    spec.lo = spec.is_float ? range.lo : std::ceil(range.lo);
    spec.hi = spec.is_float ? range.hi : std::ceil(range.hi);
  }
  return tensors;
}

// The later sets are for tasks whose output on plain noise proves little. Quantized tasks get scales that may
// avoid saturation; smaller ranges keep an exponential finite, and positive ones a root or a logarithm; and
// ranges around a landmark reach both sides of a threshold.
void try_inputs(const Task& task, const std::vector<Bytes>& samples,
                const std::function<bool(AddTask)>& is_good) {
  if (!samples.empty() && is_good(holding(samples, task))) return;
  const std::map<int, InputHint> hints = hints_in(task.tensors);
  const auto takes = [&](AddTask tensors) {
    return is_good(following(hints, task, task.inputs(), std::move(tensors)));
  };
  if (takes(describe_tensors(task, kUsualRanges[0], kInputSeed))) return;
  if (std::ranges::any_of(task.at(task.stages()), is_narrow, &Tensor::dtype)) {
    for (const int bits : {8, 11, 14}) {
      if (takes(describe_tensors(with_even_channels(task, bits), kUsualRanges[0], kInputSeed))) return;
    }
  }
  for (const ValueRange usual : std::span(kUsualRanges).subspan(1)) {
    if (takes(describe_tensors(task, usual, kInputSeed))) return;
  }
  std::vector<double> landmarks = landmarks_in(task.tensors);
  landmarks.resize(std::min(landmarks.size(), kMostLandmarks));
  for (const double landmark : landmarks) {
    // On both sides of it, then beyond it, then just around it.
    for (const auto& [from, to] :
         {std::pair(0.0, 2 * landmark), {landmark, 2 * landmark}, {landmark - 1, landmark + 1}}) {
      if (takes(within({std::min(from, to), std::max(from, to)}, task))) return;
    }
  }
}

Scalar element_of(const TensorSpec& spec, DType dtype, int64_t offset) {
  if (!spec.data.empty()) return load_scalar(dtype, &spec.data[offset * spec.element_bytes]);
  const double value = seeded_value(spec, offset);
  return spec.is_float ? Scalar{.real = value} : Scalar{.integer = static_cast<int64_t>(value)};
}

std::string elements_of(const TensorSpec& spec, DType dtype) {
  std::string bytes(spec.elements * spec.element_bytes, '\0');
  for (int64_t k = 0; k < spec.elements; ++k)
    store_scalar(dtype, element_of(spec, dtype, k), &bytes[k * spec.element_bytes]);
  return bytes;
}

}  // namespace hone
