// TFLite's reference kernels that combine several elements.

#include <array>
#include <bit>
#include <cmath>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/resampling.h"
#include "frontend/tflite/approximations.h"
#include "frontend/tflite/integer_math.h"
#include "frontend/tflite/quantized.h"
#include "ir/validate.h"

namespace hone {
namespace {

using ops::map;
using ops::zip;

// A mean's count goes into the factor, which keeps as many bits as its shift leaves room for.
Value sum_or_mean(const TfliteCall& call, bool divides) {
  return reduced_along_axes(call, [&](const Shape& dims) {
    const Value sums = ops::reduce(Reduce::Sum, centred_input(call, 0), dims);
    ops::FixedPoint factor = ops::to_fixed_point(static_cast<double>(call.scaling(0).only_scale()) /
                                                 call.output_scaling().only_scale());
    const int64_t count =
        divides ? std::max<int64_t>(call.input(0).elements() / std::max<int64_t>(sums.elements(), 1), 1) : 1;
    const int shift =
        std::min(static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1, 31 + factor.exponent);
    factor = {(factor.fraction << shift) / count, factor.exponent - shift};
    return to_output(call, ops::rescale_twice(sums, {factor}));
  });
}

// The reference rescales after each multiplication, by input scale / output scale^(1 / count), so the terms
// are taken one by one. That costs a stage for each, and longer products are computed in floats instead.
Value product(const TfliteCall& call) {
  constexpr int64_t kMostTerms = 256;
  return reduced_along_axes(call, [&](const Shape& dims) {
    std::vector<Value> terms{centred_input(call, 0)};
    int64_t count = 1;
    for (const int64_t dim : dims) count *= terms[0].shape[dim];
    if (count > kMostTerms || count == 0) {
      const Value reals = ops::reduce(Reduce::Product, ops::dequantize(call.input(0), call.scaling(0)), dims);
      return ops::quantize(reals, call.output_scaling(), ops::Halves::AwayFromZero);
    }
    for (const int64_t dim : dims) {
      for (const Value& whole : std::exchange(terms, {}))
        std::ranges::move(ops::split(whole, static_cast<int>(dim), Shape(whole.shape[dim], 1)),
                          std::back_inserter(terms));
    }
    const double factor =
        call.scaling(0).only_scale() /
        std::pow(static_cast<double>(call.output_scaling().only_scale()), 1.0 / static_cast<double>(count));
    const ops::FixedPoint fixed = ops::to_fixed_point(factor);
    const auto scaled = [&](const Expr& wide) {
      const int64_t fraction = std::min<int64_t>((fixed.fraction + (1 << 15)) >> 16, INT16_MAX);
      return cast(DType::I32, shift_right(shift_right(wide * fraction, 14 - fixed.exponent) + 1, 1));
    };
    Value total = terms[0];
    for (const Value& term : std::span(terms).subspan(1))
      total = zip(total, term, [&](const Expr& a, const Expr& b) {
        return scaled(cast(DType::I64, a) * cast(DType::I64, b));
      });
    return to_output(call, map(total, [&](const Expr& value) { return scaled(cast(DType::I64, value)); }));
  });
}

Value matrix_product(const TfliteCall& call) {
  const bool is_wide = bytes_of(call.input(0).dtype) > 1;
  const auto operand = [&](size_t number) {
    const Value centred = ops::centred(call.input(number), call.scaling(number).zero_point);
    return is_wide ? ops::converted(centred, DType::I64) : centred;
  };
  const Value first = operand(0);
  const auto [a, b] = matrices_of(call, first, operand(1));
  std::vector<double> factors;
  for (const float each : call.scaling(1).scale.reals("its scales"))
    factors.push_back(static_cast<double>(call.scaling(0).only_scale() * each) /
                      call.output_scaling().only_scale());
  return to_output(call, ops::rescale(ops::matmul(a, b), factors,
                                      is_wide ? ops::Rescaling::OnceWith15Bits : ops::Rescaling::Twice));
}

// What a softmax of bytes and its logarithm share. A byte's gap to its row's greatest indexes tables.
struct Exponentials {
  Value gaps;
  Value arguments;     // By gap, in Q5.
  int64_t widest_gap;  // That Q5 holds; any wider one counts for nothing.
  Value powers;        // By element, in Q0.
  Value sums;          // By row, in Q12.
};

Value by_gap(const Value& table, const Value& gaps) {
  return map(gaps, [&](const Expr& gap) { return table[{clamp(gap, 0, UINT8_MAX)}]; });
}

// A gap has only 256 values, so exp(-beta * scale * gap) is a table that folds when compiling. At run time
// there remain the row's maximum, the look-up and the sum.
Exponentials exponentials_of(const TfliteCall& call, double beta) {
  constexpr int kFractionBits = 26;
  const double factor =
      std::min(std::ldexp(beta * call.scaling(0).only_scale(), kFractionBits), double{INT32_MAX});
  require(factor > 1, "its input's scale is too fine for a softmax; quantize the model again");
  // The factor may be near 2^31, and to_fixed_point() takes only those below 2^30.
  ops::FixedPoint fixed = ops::to_fixed_point(factor / 4);
  fixed.exponent += 2;
  const int64_t widest_gap = (int64_t{31} << kFractionBits) >> fixed.exponent;
  const Value all_gaps = call.graph.compute({UINT8_MAX + 1}, [](const Indices& at) { return at[0]; });
  const Value arguments =
      ops::rescale_twice(map(all_gaps, [&](const Expr& gap) { return -min(gap, widest_gap); }), {fixed});
  const Value table =
      zip(all_gaps, fixed::exp_of_negative(arguments),
          [&](const Expr& gap, const Expr& power) { return select(gap > widest_gap, 0, power); });

  const Value x = call.input(0);
  const Value gaps = zip(ops::reduce(Reduce::Max, x, {-1}), x, [](const Expr& most, const Expr& own) {
    return cast(DType::I32, most) - cast(DType::I32, own);
  });
  const Value powers = by_gap(table, gaps);
  // The reference's own sum overflows from 4096 terms on.
  const DType wide = x.shape[x.dim(-1)] < 4096 ? DType::I32 : DType::I64;
  const Value sums = ops::reduce(
      Reduce::Sum, map(powers, [&](const Expr& power) { return cast(wide, shift_round(power, 12)); }), {-1});
  return {gaps, arguments, widest_gap, powers, wide == DType::I32 ? sums : map(sums, [](const Expr& sum) {
            return cast(DType::I32, min(sum, INT32_MAX));
          })};
}

Value softmax(const TfliteCall& call) {
  const float beta = or_defaults(call.op.options_as_Softmax()).beta();
  if (bytes_of(call.input(0).dtype) > 1)
    return softmax_of_int16(call.input(0), static_cast<double>(call.scaling(0).only_scale()) * beta);
  const Exponentials parts = exponentials_of(call, beta);
  const fixed::Factor inverse = fixed::reciprocal(parts.sums);
  const DType dtype = call.output_dtype();
  return call.graph.compute(parts.powers.shape, [&](const Indices& at) {
    // The sums are Q12, and the output counts steps of 2^-8 or 2^-16 from its type's least value.
    const Expr shift = 12 - 8 * bytes_of(dtype) - ops::broadcast_at(inverse.exponent, at);
    const Expr steps =
        shift_round(fixed_mul(parts.powers[at], ops::broadcast_at(inverse.fraction, at)), shift);
    return cast(dtype, min(select(shift > 31, 0, steps) + limits_of(dtype).lo, limits_of(dtype).hi));
  });
}

// The reference's test for results below the range is left out: the clamp gives the same.
Value log_softmax(const TfliteCall& call) {
  require(bytes_of(call.input(0).dtype) == 1,
          "TFLite has it for bytes and floats only; convert the model again");
  const Exponentials parts = exponentials_of(call, 1);
  const Value logs = fixed::log_of_at_least_one(parts.sums);
  const Value arguments = by_gap(parts.arguments, parts.gaps);
  // The output counts steps of 1/16 down from its type's greatest value, so 22 of Q5's 26 bits of fraction
  // go.
  const Interval limits = limits_of(call.output_dtype());
  return call.graph.compute(arguments.shape, [&](const Indices& at) {
    const Expr steps =
        shift_round(max(arguments[at], -(1 << 30)) - ops::broadcast_at(logs, at), 22) + limits.hi;
    return cast(call.output_dtype(),
                select(parts.gaps[at] > parts.widest_gap, limits.lo, clamp(steps, limits.lo, limits.hi)));
  });
}

Value l2_normalization(const TfliteCall& call) {
  // The output is in steps of 1/128.
  constexpr int kResultBits = 7;
  require(bytes_of(call.input(0).dtype) == 1,
          "TFLite has it for bytes and floats only; convert the model again");
  const Value x = centred_input(call, 0);
  const fixed::Factor inverse = fixed::inverse_square_root(ops::sum_of_squares(x, {-1}));
  if (call.output_dtype() == DType::I8) return to_output(call, fixed::times(x, inverse, kResultBits));
  return to_output(
      call, fixed::times(map(x, [](const Expr& value) { return value * (1 << kResultBits); }), inverse));
}

// The step from one result to the next has 10 bits of fraction, so its error adds up along a row.
std::vector<ops::FixedPointTap> taps_in_fixed_point(int64_t from, int64_t to,
                                                    const tfl::ResizeBilinear& options) {
  constexpr int64_t kOne = 1024;
  const int64_t fewer = options.aligns_corners() && to > 1 ? 1 : 0;
  const int64_t step = (kOne * (from - fewer) + (to - fewer) / 2) / (to - fewer);
  std::vector<ops::FixedPointTap> taps;
  for (int64_t place = 0; place < to; ++place) {
    const int64_t source = place * step + (options.half_pixel() ? step / 2 - kOne / 2 : 0);
    // Where that takes the reference past the end of its row, this repeats the edge.
    taps.push_back({source / kOne, (source + kOne - 1) / kOne, source % kOne});
  }
  return taps;
}

// For uint8 the reference computes in floats. Each product is rounded, in its order.
Value bilinear_in_floats(const Value& x, const Shape& sizes, const tfl::ResizeBilinear& options) {
  std::array<std::array<Value, 2>, 2> places;
  std::array<std::array<Value, 2>, 2> weights;
  for (const size_t side : {0, 1}) {
    const int64_t fewer = options.aligns_corners() && sizes[side] > 1 ? 1 : 0;
    const float step =
        static_cast<float>(x.shape[1 + side] - fewer) / static_cast<float>(sizes[side] - fewer);
    std::array<Shape, 2> indices;
    std::array<std::vector<float>, 2> shares;
    for (int64_t place = 0; place < sizes[side]; ++place) {
      const auto own = static_cast<float>(place);
      const float source = options.half_pixel() ? (own + 0.5F) * step - 0.5F : own * step;
      const float lower = std::max(std::floor(source), 0.F);
      indices[0].push_back(std::lround(lower));
      indices[1].push_back(std::lround(std::ceil(source)));
      shares[0].push_back(1 - (source - lower));
      shares[1].push_back(source - lower);
    }
    for (const size_t end : {0, 1}) {
      places[side][end] = x.graph->integers({sizes[side]}, indices[end], DType::I32);
      weights[side][end] = x.graph->reals({sizes[side]}, shares[end]);
    }
  }
  return x.graph->compute({x.shape[0], sizes[0], sizes[1], x.shape[3]}, [&](const Indices& at) {
    const auto corner = [&](size_t row, size_t column) {
      const Expr element = x[{at[0], clamp(places[0][row][{at[1]}], 0, x.shape[1] - 1),
                              clamp(places[1][column][{at[2]}], 0, x.shape[2] - 1), at[3]}];
      return ops::unfused(cast(DType::F32, element) * weights[0][row][{at[1]}] * weights[1][column][{at[2]}]);
    };
    return cast(x.dtype, corner(0, 0) + corner(1, 0) + corner(0, 1) + corner(1, 1) + 0.5);
  });
}

Value bilinear(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_ResizeBilinear());
  const Value x = call.input(0);
  const Shape sizes = call.input(1).integers("its size");
  require(x.rank() == 4 && sizes.size() == 2, "it takes 4 dimensions and 2 sizes");
  validate_shape("its size", sizes);
  if (x.dtype == DType::U8) return bilinear_in_floats(x, sizes, options);
  const Value sums = ops::bilinear_in_fixed_point(x, taps_in_fixed_point(x.shape[1], sizes[0], options),
                                                  taps_in_fixed_point(x.shape[2], sizes[1], options));
  // Divides by 2^20, with a half going away from zero.
  return map(sums, [&](const Expr& sum) {
    return cast(x.dtype,
                shift_right(sum + select(sum < 0, literal(sum.dtype(), (1 << 19) - 1), 1 << 19), 20));
  });
}

}  // namespace

void add_integer_reductions(IntegerKernels& kernels) {
  kernels["MEAN"] = [](const TfliteCall& call) { return sum_or_mean(call, true); };
  kernels["SUM"] = [](const TfliteCall& call) { return sum_or_mean(call, false); };
  kernels["REDUCE_PROD"] = product;
  kernels["BATCH_MATMUL"] = matrix_product;
  kernels["SOFTMAX"] = softmax;
  kernels["LOG_SOFTMAX"] = log_softmax;
  kernels["L2_NORMALIZATION"] = l2_normalization;
  kernels["RESIZE_BILINEAR"] = bilinear;
}

}  // namespace hone
