#include "frontend/ops/quantization.h"

#include <algorithm>
#include <cmath>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone::ops {
namespace {

// Shapes scales or zero points to broadcast along `dim` of `shape`. Zero points that are all equal become
// one.
Value to_broadcast(const Value& values, const Shape& shape, int64_t dim, std::string_view what,
                   std::string_view name) {
  if (values.elements() == 1) return reshape(values, shape.empty() ? Shape() : Shape{1});
  const Value tensor{.shape = shape};
  const bool has_dim = dim >= -tensor.rank() && dim < tensor.rank();
  require(has_dim && values.elements() == shape[tensor.dim(dim)],
          "'{}' has {} {}, which do not fit dimension {} of its shape [{}]; quantize the model again", name,
          values.elements(), what, dim, fmt::join(shape, ", "));
  if (values.is_constant() && !is_float(values.dtype)) {
    const Shape all = values.integers("");
    if (std::ranges::count(all, all[0]) == values.elements())
      return values.graph->integers({1}, {all[0]}, values.dtype);
  }
  return along(values, tensor.dim(dim), tensor.rank());
}

// The greatest or least element of a constant.
int64_t extreme(Reduce kind, const Value& x) {
  return reduce(kind, x, dims_from(x, 0)).integer("an extreme");
}

// The weights, as i64 if sums with 16-bit data could overflow an i32. Such data is below 2^16 in size, so i32
// is safe while the absolute values of each result's weights add up to less than 2^15.
Value safe_weights(const Value& x, const Value& weights, const Shape& summed_dims) {
  if (bytes_of(x.dtype) == 1) return weights;
  const Value wide = converted(weights, DType::I64);
  const bool fits = wide.is_constant() &&
                    extreme(Reduce::Max, reduce(Reduce::Sum, map(wide, Op::Abs), summed_dims)) < INT16_MAX;
  return fits ? weights : wide;
}

// Takes the data's zero point z out of the inner loop, which then multiplies the raw integers:
//
//   sum((x - z) * w) + bias  =  sum(x * w) + (bias - z * sum(w))
//
// `totals` are the sums of each result's weights, and the bracket folds to a constant when its parts are
// constant. It assumes that every tap contributes, so padding must hold z.
Value with_offsets(const Value& sums, const Value& totals, const Value& zero_point,
                   const std::optional<Value>& bias) {
  const Value wide = bias && bias->dtype == DType::I64 ? converted(sums, DType::I64) : sums;
  Value offsets = zip(converted(totals, wide.dtype), zero_point,
                      [](const Expr& total, const Expr& zero) { return -product(total, zero); });
  if (bias) offsets = zip(offsets, converted(*bias, wide.dtype), Op::Add);
  return zip(wide, offsets, Op::Add);
}

Value totals_of(const Value& weights, const Shape& dims) {
  return reduce(Reduce::Sum, converted(weights, weights.dtype == DType::I64 ? DType::I64 : DType::I32), dims);
}

}  // namespace

float Scaling::only_scale() const {
  require(scale.elements() == 1, "it takes one scale for each activation, not one for each channel");
  return scale.reals("a scale")[0];
}

bool is_same(const Scaling& a, const Scaling& b) {
  return a.is_constant() && b.is_constant() && a.is_uniform() && b.is_uniform() &&
         a.zero_point.dtype == b.zero_point.dtype && a.only_scale() == b.only_scale() &&
         a.only_zero_point() == b.only_zero_point();
}

Scaling make_scaling(std::string_view name, const Shape& shape, DType dtype, const Value& scale,
                     const Value& zero_point, int64_t dim) {
  require(!is_float(dtype) && dtype != DType::Bool && is_float(scale.dtype) && !is_float(zero_point.dtype),
          "'{}' needs an integer type, a float scale and an integer zero point", name);
  for (const float each : scale.is_constant() ? scale.reals("") : std::vector<float>())
    require(each > 0 && std::isfinite(each),
            "'{}' has the scale {}, and a scale must be positive and finite; quantize the model again", name,
            each);
  for (const int64_t each : zero_point.is_constant() ? zero_point.integers("") : Shape())
    require(limits_of(dtype).contains({each, each}),
            "'{}' has the zero point {}, which is out of the range of {}; quantize the model again", name,
            each, long_name(dtype));
  return {to_broadcast(scale, shape, dim, "scales", name),
          to_broadcast(converted(zero_point, dtype), shape, dim, "zero points", name)};
}

Value annotated(const Value& x, const Scaling& scaling) {
  if (scaling.is_constant() && scaling.is_uniform() && is_narrow(scaling.zero_point.dtype))
    x.graph->annotate(x, {scaling.only_scale(), static_cast<int>(scaling.only_zero_point())});
  return x;
}

Value centred(const Value& x, const Value& zero_point) {
  if (!is_unsigned(x.dtype) && zero_point.is_constant() &&
      std::ranges::count(zero_point.integers(""), 0) == zero_point.elements())
    return x;
  const DType wider = bytes_of(x.dtype) == 1 ? DType::I16 : DType::I32;
  const Value result = zip(x, zero_point, [&](const Expr& value, const Expr& zero) {
    return cast(wider, value) - cast(wider, zero);
  });
  const bool fits_byte =
      result.is_constant() &&
      limits_of(DType::I8).contains({extreme(Reduce::Min, result), extreme(Reduce::Max, result)});
  return fits_byte ? converted(result, DType::I8) : result;
}

Value dequantize(const Value& x, const Scaling& scaling) {
  const Value result = x.graph->compute(x.shape, [&](const Indices& at) {
    const Expr value = is_narrow(x.dtype) ? cast(DType::I32, x[at]) : x[at];
    return cast(DType::F32, value - cast(value.dtype(), broadcast_at(scaling.zero_point, at))) *
           broadcast_at(scaling.scale, at);
  });
  annotated(x, scaling);
  return annotated(result, scaling);
}

Value quantize(const Value& x, const Scaling& scaling, Halves halves) {
  const Value result = x.graph->compute(x.shape, [&](const Indices& at) {
    const Expr steps = x[at] / broadcast_at(scaling.scale, at);
    // This is the float just under a half. Adding 0.5 would carry 0.49999997 up to 1, while with this one a
    // true half still rounds up in the sum.
    const Expr away = apply(Op::Floor, {apply(Op::Abs, {steps}) + 0.49999997});
    const Expr whole = halves == Halves::ToEven ? apply(Op::Round, {steps}) : select(steps < 0, -away, away);
    return cast(scaling.zero_point.dtype, whole + cast(DType::F32, broadcast_at(scaling.zero_point, at)));
  });
  return annotated(result, scaling);
}

Value look_up(const Value& table, const Value& x) {
  return map(x, [&](const Expr& byte) { return table[{cast(DType::I32, byte) - limits_of(x.dtype).lo}]; });
}

Value all_bytes(GraphBuilder& graph, DType dtype) {
  return graph.compute({limits_of(dtype).extent()},
                       [&](const Indices& at) { return cast(dtype, at[0] + limits_of(dtype).lo); });
}

Value integer_convolution(const Value& x, const Value& zero_point, const Value& weights,
                          const std::optional<Value>& bias, const Windows& windows, int64_t groups) {
  require(zero_point.elements() == 1, "it takes one zero point for its data, not one for each channel");
  const Shape summed = dims_from(weights, 1);
  const Value safe = safe_weights(x, weights, summed);
  const Value sums = convolution(x, safe, std::nullopt, windows, groups, zero_point[{0}]);
  require(!bias || bias->elements() == sums.shape[1],
          "its bias does not have one element for each of its {} filters", sums.shape[1]);
  const auto by_filter = [&](const Value& values) { return along(values, 1, sums.rank()); };
  return with_offsets(sums, by_filter(totals_of(safe, summed)), zero_point,
                      bias ? std::optional(by_filter(*bias)) : std::nullopt);
}

Value integer_matmul(const Value& x, const Value& zero_point, const Value& weights,
                     const std::optional<Value>& bias) {
  const Shape summed{weights.rank() > 1 ? -2 : -1};
  const Value safe = safe_weights(x, weights, summed);
  const Value totals = totals_of(safe, summed);
  const bool keeps_rows = x.rank() > 1 && weights.rank() > 1;
  return with_offsets(matmul(x, safe), keeps_rows ? totals : squeeze(totals, summed),
                      zero_point.elements() == 1 && x.rank() == 1 && weights.rank() == 1
                          ? reshape(zero_point, {})
                          : zero_point,
                      bias);
}

}  // namespace hone::ops
