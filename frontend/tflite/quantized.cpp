#include "frontend/tflite/quantized.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "frontend/ops/elementwise.h"

namespace hone {
namespace {

// The reference works on the integers of these as they are. Converters give all their tensors one scaling.
bool ignores_scalings(const OperatorInfo& info) {
  static const std::set<std::string> names{
      "ARG_MAX",    "ARG_MIN",    "AVERAGE_POOL_2D",         "MAXIMUM", "MAX_POOL_2D", "MINIMUM",
      "REDUCE_MAX", "REDUCE_MIN", "RESIZE_NEAREST_NEIGHBOR", "SHAPE"};
  return info.family == "Movement" || names.contains(info.name);
}

// Whether an edition uses the operator's integer kernel. The first edition computes all but these in floats.
bool has_kernel_in(Edition edition, const std::string& name, const TfliteCall& call) {
  static const std::set<std::string> first{"ADD", "HARD_SWISH", "MUL", "QUANTIZE", "RELU", "RELU6", "SUB"};
  return edition != Edition::First || first.contains(name) ||
         (name == "SOFTMAX" && bytes_of(call.input(0).dtype) > 1);
}

const IntegerKernels& integer_kernels() {
  static const IntegerKernels kernels = [] {
    IntegerKernels all;
    add_integer_functions(all);
    add_integer_reductions(all);
    return all;
  }();
  return kernels;
}

// Whether the usual lowering takes the integers as they are.
bool takes_integers(const OperatorInfo& info, const TfliteCall& call) {
  static const std::set<std::string> products{
      "CONV_2D", "DEPTHWISE_CONV_2D",           "FULLY_CONNECTED", "TRANSPOSE_CONV", "SVDF",
      "LSTM",    "UNIDIRECTIONAL_SEQUENCE_LSTM"};
  if (products.contains(info.name)) return call.is_quantized();
  if (info.name == "CAST") return true;
  std::vector<std::optional<ops::Scaling>> all = call.scalings;
  all.insert(all.end(), call.output_scalings.begin(), call.output_scalings.end());
  std::erase(all, std::nullopt);
  const bool are_same =
      std::ranges::all_of(all, [&](const auto& each) { return ops::is_same(*each, *all[0]); });
  if (all.empty() || (ignores_scalings(info) && are_same)) return true;
  const bool keeps_type = call.is_quantized() && !call.scalings.empty() && call.scalings[0] &&
                          call.output_dtype() == call.input(0).dtype;
  return keeps_type && call.graph.edition() != Edition::First &&
         (info.name == "NEG" || (ignores_scalings(info) && info.name != "CONCATENATION"));
}

// Dequantizes the operands, runs the usual lowering on a call without scalings, and quantizes its results.
std::vector<Value> in_floats(const TfliteOperators::Lowering& lowering, const TfliteCall& call) {
  TfliteCall real{call.graph,
                  call.op,
                  call.operands,
                  call.is_quantized() ? tfl::Type::FLOAT32 : call.output_type,
                  {},
                  {},
                  call.output_shape,
                  {},
                  call.block_weights};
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
  if (call.scalings.empty() || !call.scalings[0]) return in_floats(lowering, call);

  const auto kernel = integer_kernels().find(name);
  const bool has_kernel =
      kernel != integer_kernels().end() && has_kernel_in(call.graph.edition(), name, call) &&
      (call.is_quantized() || call.output_dtype() == DType::Bool) && call.scaling(0).is_uniform();
  const auto results_of = [&](const TfliteCall& each) {
    return has_kernel ? std::vector{kernel->second(each)} : in_floats(lowering, each);
  };
  // A function of one byte is worked out for all bytes when compiling. The two clamps are cheaper than a
  // table.
  const Value x = call.input(0);
  const bool is_function =
      call.operands.size() == 1 && (info.family == "Activations" || info.family == "Functions");
  if (!is_function || name == "RELU" || name == "RELU6" || !call.is_quantized() || bytes_of(x.dtype) > 1 ||
      !call.scaling(0).is_uniform() || !call.output_scaling().is_uniform())
    return results_of(call);
  TfliteCall on_all = call;
  on_all.operands = {ops::all_bytes(call.graph, x.dtype)};
  return {ops::look_up(results_of(on_all).at(0), x)};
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
                  ops::Rescaling how) {
  const float of_data = call.scaling(data).only_scale();
  std::vector<double> factors;
  for (const float of_weights : call.scaling(1).scale.reals("its weights' scales")) {
    // The older kernels round the product to a float.
    const bool is_old = call.output_dtype() == DType::U8 && how != ops::Rescaling::InDoubles;
    const double of_sums = is_old ? of_data * of_weights : static_cast<double>(of_data) * of_weights;
    factors.push_back(of_sums / call.output_scaling().only_scale());
  }
  const bool is_wide = sums.dtype == DType::I64 && how == ops::Rescaling::Twice;
  return to_output(call, ops::rescale(sums, factors, is_wide ? ops::Rescaling::OnceWith15Bits : how),
                   activation);
}

Value centred_input(const TfliteCall& call, size_t number) {
  return ops::zip(ops::converted(call.input(number), DType::I32),
                  ops::converted(call.scaling(number).zero_point, DType::I32), Op::Sub);
}

Value to_output(const TfliteCall& call, const Value& x, tfl::Activation activation) {
  return ops::offset_and_clamp(x, call.output_scaling().zero_point,
                               range_after(activation, call.output_scaling()));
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
