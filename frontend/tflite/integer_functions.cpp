// TFLite's reference kernels for single elements. Most follow one plan: subtract the zero points, compute in
// i32, rescale to the output's scale, and let to_output() add its zero point and saturate. Where a factor is
// worked out in floats and not in doubles, that is as the reference has it.

#include <cmath>
#include <numbers>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "frontend/tflite/approximations.h"
#include "frontend/tflite/integer_math.h"
#include "frontend/tflite/quantized.h"
#include "ir/evaluation/scalar.h"

namespace hone {
namespace {

using ops::map;
using ops::rescale;
using ops::zip;

float scale_of(const TfliteCall& call, size_t input) {
  return call.scaling(input).only_scale();
}

float output_scale(const TfliteCall& call) {
  return call.output_scaling().only_scale();
}

double to_output_scale(const TfliteCall& call) {
  return static_cast<double>(scale_of(call, 0)) / output_scale(call);
}

// Brings both operands to one scale, so that they can be added. It gives them and `common`, which is twice
// the greater of their scales; one unit of either then stands for common / gain. The factors are at most a
// half, which leaves room for the sum, and the gain keeps the bits that rescaling would round away.
std::tuple<Value, Value, double> aligned_inputs(const TfliteCall& call, int gain) {
  const double common = 2.0 * std::max(scale_of(call, 0), scale_of(call, 1));
  const auto aligned = [&](size_t number) {
    const double factor = scale_of(call, number) / common;
    const Value fine = map(centred_input(call, number),
                           [&](const Expr& x) { return x * (factor == 0.5 ? gain / 2 : gain); });
    return factor == 0.5 ? fine : rescale(fine, {factor});
  };
  const Value first = aligned(0);
  return {first, aligned(1), common};
}

// For int16 whose scales are all powers of two.
std::optional<Value> add_by_shifts(const TfliteCall& call, Op op) {
  const std::optional<int> result = exponent_of(output_scale(call));
  std::vector<Value> terms;
  for (const size_t number : {0, 1}) {
    const std::optional<int> own = exponent_of(scale_of(call, number));
    if (!result || !own || *own > *result) return std::nullopt;
    terms.push_back(map(call.input(number),
                        [&](const Expr& x) { return shift_round(cast(DType::I32, x), *result - *own); }));
  }
  return zip(terms[0], terms[1], op);
}

Value add_or_subtract(const TfliteCall& call, Op op, const tfl::Additive& options) {
  const bool is_wide = call.output_dtype() == DType::I16;
  const bool may_shift = is_wide && options.may_shift() && call.graph.edition() != Edition::First;
  if (const std::optional<Value> shifted = may_shift ? add_by_shifts(call, op) : std::nullopt)
    return to_output(call, *shifted, options.activation());
  // These are the reference's gains. With either, a centred operand still fits an i32.
  const int gain = is_wide ? 1 << 15 : 1 << 20;
  const auto [a, b, common] = aligned_inputs(call, gain);
  return to_output(call, rescale(zip(a, b, op), {common / (static_cast<float>(gain) * output_scale(call))}),
                   options.activation());
}

Value squared_difference(const TfliteCall& call) {
  constexpr float kGain = 1 << 7;
  if (bytes_of(call.input(0).dtype) > 1) {
    const Value first = ops::dequantize(call.input(0), call.scaling(0));
    const Value difference = zip(first, ops::dequantize(call.input(1), call.scaling(1)), Op::Sub);
    return ops::quantize(zip(difference, difference, Op::Mul), call.output_scaling(),
                         ops::Halves::AwayFromZero);
  }
  const auto [a, b, common] = aligned_inputs(call, kGain);
  const Value squares = zip(a, b, [](const Expr& x, const Expr& y) { return (x - y) * (x - y); });
  return to_output(call, rescale(squares, {common * common / (kGain * kGain * output_scale(call))}));
}

Value multiply(const TfliteCall& call) {
  const Value first = centred_input(call, 0);
  return to_output(
      call, rescale(zip(first, centred_input(call, 1), Op::Mul), {to_output_scale(call) * scale_of(call, 1)}),
      or_defaults(call.op.options_as_Mul()).activation());
}

// The dividend is moved up as far as it goes, and multiplied by the divisor's reciprocal.
Value divide(const TfliteCall& call) {
  const Value divisor = centred_input(call, 1);
  const Value dividend =
      zip(centred_input(call, 0), divisor, [](const Expr& a, const Expr& b) { return select(b < 0, -a, a); });
  const fixed::Factor inverse = fixed::reciprocal(map(divisor, Op::Abs));
  const Value headroom =
      map(fixed::floor_log2(map(dividend, [](const Expr& a) { return select(a < 0, -2 * a - 1, 2 * a); })),
          [](const Expr& log) { return 31 - log; });
  const ops::FixedPoint factor = ops::to_fixed_point(to_output_scale(call) / scale_of(call, 1));
  const Value quotient = call.graph.compute(dividend.shape, [&](const Indices& at) {
    const Expr raised =
        cast(DType::I32, cast(DType::I64, dividend[at]) *
                             shift_right(int64_t{1} << 31, cast(DType::I64, 31 - headroom[at])));
    const Expr shift = headroom[at] - ops::broadcast_at(inverse.exponent, at) - factor.exponent;
    const Expr scaled =
        fixed_mul(fixed_mul(raised, ops::broadcast_at(inverse.fraction, at)), factor.fraction);
    return select(shift > 31, 0, shift_round(scaled, shift));
  });
  return to_output(call, quotient, or_defaults(call.op.options_as_Div()).activation());
}

// Compares the real values, as integers with 8 bits of fraction.
Value compare(const TfliteCall& call, const std::function<Expr(const Expr&, const Expr&)>& comparison) {
  const auto real = [&](size_t number) {
    return rescale(map(centred_input(call, number), [](const Expr& x) { return x * 256; }),
                   {scale_of(call, number)});
  };
  const Value first = real(0);
  return zip(first, real(1), comparison);
}

// The reference orders int16 by the integers, whatever their scales.
Value order(const TfliteCall& call, const std::function<Expr(const Expr&, const Expr&)>& comparison) {
  if (bytes_of(call.input(0).dtype) == 1) return compare(call, comparison);
  const Value first = call.input(0);
  return zip(first, call.input(1), comparison);
}

Value in_output_scale(const TfliteCall& call, const Value& centred) {
  return rescale(centred, {to_output_scale(call)});
}

Value clamped(const TfliteCall& call, tfl::Activation activation) {
  return to_output(call, in_output_scale(call, centred_input(call, 0)), activation);
}

Value clamped_to_unit(const TfliteCall& call) {
  const int64_t one = std::llround(std::min(1 / output_scale(call), 1e6F));
  return to_output(call, map(in_output_scale(call, centred_input(call, 0)),
                             [&](const Expr& x) { return clamp(x, 0, one); }));
}

Value with_negative_side(const TfliteCall& call, const Value& x, const Value& negative_side) {
  return to_output(call, ops::where(map(x, [](const Expr& value) { return value < 0; }), negative_side,
                                    in_output_scale(call, x)));
}

Value leaky_relu(const TfliteCall& call) {
  const double factor = to_output_scale(call) * or_defaults(call.op.options_as_LeakyRelu()).alpha();
  const Value x = centred_input(call, 0);
  const Value scaled = rescale(x, {std::abs(factor)});
  return with_negative_side(call, x, factor < 0 ? map(scaled, Op::Neg) : scaled);
}

Value prelu(const TfliteCall& call) {
  const Value x = centred_input(call, 0);
  const std::vector<float> of_slopes = call.scaling(1).scale.reals("its slopes' scales");
  std::vector<double> factors;
  for (const float each : of_slopes) factors.push_back(to_output_scale(call) * each);
  return with_negative_side(call, x, rescale(zip(x, centred_input(call, 1), Op::Mul), factors));
}

// It rounds towards zero.
Value square_root(const TfliteCall& call) {
  const Value roots = map(ops::dequantize(call.input(0), call.scaling(0)), Op::Sqrt);
  return to_output(call, zip(roots, call.output_scaling().scale, [](const Expr& root, const Expr& scale) {
                     return cast(DType::I32, min(root / scale, 1e6));
                   }));
}

// A float function of a quantized tensor. An int16 is interpolated from a table. For bytes, the input is the
// constant list of all 256, so this gives the table itself; see lower_with_scalings().
Value tabulated(const TfliteCall& call, const std::function<float(float)>& function) {
  const Value x = call.input(0);
  if (bytes_of(x.dtype) > 1) return function_of_int16(x, function, scale_of(call, 0), output_scale(call));
  Shape results;
  for (const int64_t steps : centred_input(call, 0).integers("a table's argument")) {
    const float real = function(scale_of(call, 0) * static_cast<float>(steps));
    results.push_back(
        convert(DType::F32, DType::I16, {.real = std::round(real * (1 / output_scale(call)))}).integer);
  }
  return to_output(call, call.graph.integers(x.shape, results, DType::I32));
}

// For bytes, 1 / sqrt(q * scale) is 1 / sqrt(q), kept with 20 bits of fraction, times a constant factor. An
// input that is not positive saturates.
Value inverse_square_root(const TfliteCall& call) {
  constexpr int kBits = 20;
  if (bytes_of(call.input(0).dtype) > 1)
    return tabulated(call,
                     [&](float x) { return x <= 0 ? INT16_MAX * output_scale(call) : 1 / std::sqrt(x); });
  const Value x = centred_input(call, 0);
  ops::FixedPoint factor = ops::to_fixed_point(1. / (std::sqrt(scale_of(call, 0)) * output_scale(call)));
  factor.exponent -= kBits;
  const Value roots = ops::rescale_twice(
      fixed::times(call.graph.integers({}, {1}, DType::I32), fixed::inverse_square_root(x), kBits), {factor});
  return to_output(call, zip(x, roots, [](const Expr& value, const Expr& root) {
                     return select(value <= 0, INT16_MAX, root);
                   }));
}

float gelu(float x, bool by_tanh) {
  constexpr auto kRootOfTwoOverPi = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return by_tanh ? 0.5F * x * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)))
                 : 0.5F * x * std::erfc(x * static_cast<float>(-std::numbers::sqrt2 / 2));
}

// Parts of uint8 may have scalings of their own.
Value concatenate(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_Concatenation());
  std::vector<Value> parts = call.inputs();
  for (size_t k = 0; k < parts.size(); ++k) {
    if (ops::is_same(call.scaling(k), call.output_scaling())) continue;
    const float factor = scale_of(call, k) * (1 / output_scale(call));
    const float bias = static_cast<float>(-call.scaling(k).only_zero_point()) * factor;
    const Value reals =
        map(parts[k], [&](const Expr& x) { return ops::unfused(cast(DType::F32, x) * factor) + bias; });
    parts[k] = ops::quantize(reals, {call.graph.reals({}, {1}), call.output_scaling().zero_point},
                             ops::Halves::AwayFromZero);
  }
  return call.activated(ops::concatenate(parts, options.axis()), options.activation());
}

void add_tables(IntegerKernels& kernels) {
  using Call = const TfliteCall&;
  const auto is_wide = [](Call call) { return bytes_of(call.input(0).dtype) > 1; };
  kernels["TANH"] = [=](Call call) {
    return is_wide(call) ? tanh_of_int16(call.input(0), scale_of(call, 0))
                         : tabulated(call, [](float x) { return std::tanh(x); });
  };
  kernels["LOGISTIC"] = [=](Call call) {
    return is_wide(call) ? sigmoid_of_int16(call.input(0), scale_of(call, 0))
                         : tabulated(call, [](float x) { return 1 / (1 + std::exp(-x)); });
  };
  kernels["ELU"] = [](Call call) {
    return tabulated(call, [](float x) { return x < 0 ? std::expm1(x) : x; });
  };
  kernels["EXP"] = [](Call call) { return tabulated(call, [](float x) { return std::exp(x); }); };
  kernels["GELU"] = [](Call call) {
    return tabulated(call,
                     [&](float x) { return gelu(x, or_defaults(call.op.options_as_Gelu()).approximate()); });
  };
  kernels["LOG"] = [](Call call) {
    const auto least =
        static_cast<float>(limits_of(call.output_dtype()).lo - call.output_scaling().only_zero_point());
    return tabulated(call, [&](float x) { return x <= 0 ? least * output_scale(call) : std::log(x); });
  };
  kernels["HARD_SWISH"] = [=](Call call) {
    if (!is_wide(call)) return hard_swish_table(call.scaling(0), call.output_scaling());
    return ops::quantize(map(ops::dequantize(call.input(0), call.scaling(0)), ops::hard_swish),
                         call.output_scaling(), ops::Halves::AwayFromZero);
  };
}

}  // namespace

void add_integer_functions(IntegerKernels& kernels) {
  using Call = const TfliteCall&;
  kernels["ADD"] = [](Call call) {
    return add_or_subtract(call, Op::Add, or_defaults(call.op.options_as_Add()));
  };
  kernels["SUB"] = [](Call call) {
    return add_or_subtract(call, Op::Sub, or_defaults(call.op.options_as_Sub()));
  };
  kernels["MUL"] = multiply;
  kernels["DIV"] = divide;
  kernels["SQUARED_DIFFERENCE"] = squared_difference;
  kernels["EQUAL"] = [](Call call) { return compare(call, equal); };
  kernels["NOT_EQUAL"] = [](Call call) {
    return compare(call, [](const Expr& a, const Expr& b) { return !equal(a, b); });
  };
  kernels["LESS"] = [](Call call) { return order(call, std::less<>()); };
  kernels["LESS_EQUAL"] = [](Call call) { return order(call, std::less_equal<>()); };
  kernels["GREATER"] = [](Call call) { return order(call, std::greater<>()); };
  kernels["GREATER_EQUAL"] = [](Call call) { return order(call, std::greater_equal<>()); };
  kernels["QUANTIZE"] = [](Call call) { return clamped(call, tfl::Activation::NONE); };
  kernels["RELU"] = [](Call call) { return clamped(call, tfl::Activation::RELU); };
  kernels["RELU6"] = [](Call call) { return clamped(call, tfl::Activation::RELU6); };
  kernels["RELU_N1_TO_1"] = [](Call call) { return clamped(call, tfl::Activation::RELU_N1_TO_1); };
  kernels["RELU_0_TO_1"] = clamped_to_unit;
  kernels["LEAKY_RELU"] = leaky_relu;
  kernels["PRELU"] = prelu;
  kernels["ABS"] = [](Call call) {
    return to_output(call, in_output_scale(call, map(centred_input(call, 0), Op::Abs)));
  };
  kernels["SQRT"] = square_root;
  kernels["RSQRT"] = inverse_square_root;
  kernels["CONCATENATION"] = concatenate;
  add_tables(kernels);
}

}  // namespace hone
