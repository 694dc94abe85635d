#include "frontend/tflite/quantized.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/fixed_point.h"
#include "frontend/tflite/approximations.h"

namespace hone {
namespace {

Value centred_input(const TfliteCall& call, size_t number) {
  return ops::zip(ops::converted(call.input(number), DType::I32),
                  ops::converted(call.scaling(number).zero_point, DType::I32), Op::Sub);
}

Value to_output(const TfliteCall& call, const Value& x, const std::vector<double>& factors,
                tfl::Activation activation, ops::Rescaling how = ops::Rescaling::Twice) {
  return ops::offset_and_clamp(ops::rescale(x, factors, how), call.output_scaling().zero_point,
                               range_after(activation, call.output_scaling()));
}

// Both operands go to a fine common scale first.
Value add_or_subtract(const TfliteCall& call, Op op, const tfl::Activated* options) {
  const int gain = call.output_dtype() == DType::I16 ? 1 << 15 : 1 << 20;
  const double common = 2.0 * std::max(call.scaling(0).only_scale(), call.scaling(1).only_scale());
  const auto aligned = [&](size_t number) {
    const double factor = call.scaling(number).only_scale() / common;
    const Value fine = ops::map(centred_input(call, number),
                                [&](const Expr& x) { return x * (factor == 0.5 ? gain / 2 : gain); });
    return factor == 0.5 ? fine : ops::rescale(fine, {factor});
  };
  const Value first = aligned(0);
  return to_output(call, ops::zip(first, aligned(1), op),
                   {common / (static_cast<float>(gain) * call.output_scaling().only_scale())},
                   or_defaults(options).activation());
}

Value multiply(const TfliteCall& call) {
  const double factor = static_cast<double>(call.scaling(0).only_scale()) * call.scaling(1).only_scale() /
                        call.output_scaling().only_scale();
  const Value first = centred_input(call, 0);
  return to_output(call, ops::zip(first, centred_input(call, 1), Op::Mul), {factor},
                   or_defaults(call.op.options_as_Mul()).activation());
}

Value change_scale(const TfliteCall& call, tfl::Activation activation) {
  return to_output(call, centred_input(call, 0),
                   {static_cast<double>(call.scaling(0).only_scale()) / call.output_scaling().only_scale()},
                   activation);
}

// For a call whose output and first input are quantized.
std::optional<Value> in_fixed_point(const std::string& name, const TfliteCall& call) {
  const bool is_byte = bytes_of(call.input(0).dtype) == 1;
  if (name == "ADD") return add_or_subtract(call, Op::Add, call.op.options_as_Add());
  if (name == "SUB") return add_or_subtract(call, Op::Sub, call.op.options_as_Sub());
  if (name == "MUL") return multiply(call);
  if (name == "QUANTIZE") return change_scale(call, tfl::Activation::NONE);
  if (name == "RELU") return change_scale(call, tfl::Activation::RELU);
  if (name == "RELU6") return change_scale(call, tfl::Activation::RELU6);
  if (name == "HARD_SWISH" && is_byte)
    return ops::look_up(hard_swish_table(call.scaling(0), call.output_scaling()), call.input(0));
  if (name == "SOFTMAX" && !is_byte)
    return softmax_of_int16(call.input(0),
                            call.scaling(0).only_scale() * or_defaults(call.op.options_as_Softmax()).beta());
  return std::nullopt;
}

// Whether the usual lowering takes the integers as they are.
bool takes_integers(const OperatorInfo& info, const TfliteCall& call) {
  static const std::set<std::string> products{"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED",
                                              "TRANSPOSE_CONV"};
  static const std::set<std::string> scale_free{
      "ARG_MAX",    "ARG_MIN",    "AVERAGE_POOL_2D",         "MAXIMUM", "MAX_POOL_2D", "MINIMUM",
      "REDUCE_MAX", "REDUCE_MIN", "RESIZE_NEAREST_NEIGHBOR", "SHAPE"};
  if (products.contains(info.name)) return call.is_quantized();
  if (info.name == "CAST") return true;
  std::vector<std::optional<ops::Scaling>> all = call.scalings;
  all.insert(all.end(), call.output_scalings.begin(), call.output_scalings.end());
  std::erase(all, std::nullopt);
  return all.empty() ||
         ((info.family == "Movement" || scale_free.contains(info.name)) &&
          std::ranges::all_of(all, [&](const auto& each) { return ops::is_same(*each, *all[0]); }));
}

std::vector<Value> in_floats(const TfliteOperators::Lowering& lowering, const TfliteCall& call) {
  TfliteCall real{call.graph, call.op, call.operands,
                  call.is_quantized() ? tfl::Type::FLOAT32 : call.output_type};
  for (size_t k = 0; k < call.operands.size(); ++k) {
    if (call.scalings[k]) real.operands[k] = ops::dequantize(call.input(k), call.scaling(k));
  }
  std::vector<Value> results = lowering(real).values;
  for (size_t k = 0; k < std::min(results.size(), call.output_scalings.size()); ++k) {
    if (const std::optional<ops::Scaling>& scaling = call.output_scalings[k])
      results[k] = ops::quantize(results[k], *scaling, ops::Halves::AwayFromZero);
  }
  return results;
}

std::vector<Value> lowered(const TfliteOperators& table, const std::string& name, const TfliteCall& call) {
  const TfliteOperators::Lowering& lowering = *table.find(name);
  const OperatorInfo& info = *std::ranges::find(table.infos(), name, &OperatorInfo::name);
  if (takes_integers(info, call)) return lowering(call).values;
  if (!call.is_quantized() || call.scalings.empty() || !call.scalings[0]) return in_floats(lowering, call);
  if (const std::optional<Value> result = in_fixed_point(name, call)) return {*result};

  const Value x = call.input(0);
  const bool is_function =
      call.operands.size() == 1 && (info.family == "Activations" || info.family == "Functions");
  if (!is_function || bytes_of(x.dtype) > 1 || !call.scaling(0).is_uniform() ||
      !call.output_scaling().is_uniform())
    return in_floats(lowering, call);
  TfliteCall on_all = call;
  on_all.operands = {ops::all_bytes(call.graph, x.dtype)};
  return {ops::look_up(in_floats(lowering, on_all).at(0), x)};
}

}  // namespace

std::vector<Value> lower_with_scalings(const TfliteOperators& table, const std::string& name,
                                       const TfliteCall& call) {
  for (size_t k = 0; k < call.operands.size(); ++k) {
    if (call.scalings[k]) ops::annotated(call.input(k), call.scaling(k));
  }
  std::vector<Value> results = lowered(table, name, call);
  for (size_t k = 0; k < std::min(results.size(), call.output_scalings.size()); ++k) {
    if (const std::optional<ops::Scaling>& scaling = call.output_scalings[k])
      ops::annotated(results[k], *scaling);
  }
  return results;
}

Value requantized(const TfliteCall& call, size_t data, const Value& sums, tfl::Activation activation,
                  bool rounds_once) {
  const float of_data = call.scaling(data).only_scale();
  std::vector<double> factors;
  for (const float of_weights : call.scaling(1).scale.reals("its weights' scales")) {
    // The older kernels round the product to a float.
    const double of_sums =
        call.output_dtype() == DType::U8 ? of_data * of_weights : static_cast<double>(of_data) * of_weights;
    factors.push_back(of_sums / call.output_scaling().only_scale());
  }
  const bool is_wide = sums.dtype == DType::I64;
  return to_output(call, sums, factors, activation,
                   rounds_once ? ops::Rescaling::Once
                               : (is_wide ? ops::Rescaling::OnceWith15Bits : ops::Rescaling::Twice));
}

Interval range_after(tfl::Activation activation, const ops::Scaling& scaling) {
  const Interval all = limits_of(scaling.zero_point.dtype);
  const auto level = [&](float value) {
    const float steps =
        std::round(value / scaling.only_scale()) + static_cast<float>(scaling.only_zero_point());
    return static_cast<int64_t>(std::clamp(steps, static_cast<float>(all.lo), static_cast<float>(all.hi)));
  };
  switch (activation) {
    case tfl::Activation::NONE: return all;
    case tfl::Activation::RELU: return {level(0), all.hi};
    case tfl::Activation::RELU6: return {level(0), level(6)};
    case tfl::Activation::RELU_N1_TO_1: return {level(-1), level(1)};
    default:
      throw InputError("its fused activation {} is not supported on integers", static_cast<int>(activation));
  }
}

}  // namespace hone
