#include "frontend/ops/reductions.h"

#include <algorithm>
#include <cmath>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"

namespace hone::ops {
namespace {

// The first `rank` indices, which drops the reduced axes, with that of `dim` replaced.
Indices with_index(Indices at, int rank, int dim, const Expr& index) {
  at.resize(rank);
  at[dim] = index;
  return at;
}

}  // namespace

Shape dims_from(const Value& x, int first) {
  Shape dims;
  for (int dim = first; dim < x.rank(); ++dim) dims.push_back(dim);
  return dims;
}

Value reduce(Reduce kind, const Value& x, const Shape& dims) {
  if (x.dtype == DType::Bool) {
    const Value numbers = converted(x, DType::U8);
    return map(reduce(kind, numbers, dims), [](const Expr& number) { return number > 0; });
  }
  Shape shape = x.shape;
  for (const int64_t dim : dims) shape[x.dim(dim)] = 1;
  Shape reduced;
  Indices source = first_axes(shape.size());
  for (int dim = 0; dim < x.rank(); ++dim) {
    const bool is_reduced = std::ranges::any_of(dims, [&](int64_t each) { return x.dim(each) == dim; });
    if (!is_reduced || x.extent(dim) == Extent()) continue;
    source[dim] = axis(x.rank() + static_cast<int>(reduced.size()));
    reduced.push_back(x.shape[dim]);
  }
  return x.graph->reduce(kind, shape, reduced, [&](const Indices&) { return x[source]; });
}

Value mean(const Value& x, const Shape& dims) {
  const Value sums = reduce(Reduce::Sum, x, dims);
  Extents summed;
  for (int dim = 0; dim < x.rank(); ++dim)
    summed.push_back(sums.extent(dim) == x.extent(dim) ? Extent() : x.extent(dim));
  return map(sums, [&](const Expr& sum) {
    return divide(sum, cast(is_narrow(x.dtype) ? DType::I32 : x.dtype, size_of(summed)));
  });
}

Value sum_of_squares(const Value& x, const Shape& dims) {
  return reduce(Reduce::Sum, zip(x, x, Op::Mul), dims);
}

Value running_total(Reduce kind, const Value& x, int dim, bool is_exclusive, bool is_reversed) {
  const Value totals = x.graph->reduce(kind, x.shape, {x.shape[dim]}, [&](const Indices& at) {
    const Expr lead = is_reversed ? at.back() - at[dim] : at[dim] - at.back();
    return select(lead >= (is_exclusive ? 1 : 0), x[with_index(at, x.rank(), dim, at.back())],
                  identity_of(kind, x.dtype));
  });
  return x.graph->with_extents(totals, x.extents());
}

// A reduction carries one value, so this takes two: the extreme, and then the least or greatest index that
// holds it.
Value index_of(Reduce extreme, const Value& x, int dim, bool takes_last) {
  const Value best = reduce(extreme, x, {dim});
  return x.graph->reduce(
      takes_last ? Reduce::Max : Reduce::Min, best.shape, {x.shape[dim]}, [&](const Indices& at) {
        const Expr is_it =
            equal(x[with_index(at, x.rank(), dim, at.back())], best[with_index(at, x.rank(), dim, 0)]);
        return select(is_it, at.back(), takes_last ? 0 : x.shape[dim] - 1);
      });
}

Value matmul(const Value& a, const Value& b) {
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {b.rank() == 1 ? -1 : -2});
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (const Extent inner = a.extent(a.dim(-1)), other = b.extent(b.dim(-2));
      inner != other && (inner.count || other.count)) {
    const Extent common = agreed(*a.graph, inner, other);
    return matmul(resized(a, a.dim(-1), common), resized(b, b.dim(-2), common));
  }
  const int64_t depth = a.shape[a.dim(-1)];
  require(depth == b.shape[b.dim(-2)], "matrices of [{}] and [{}] do not multiply", fmt::join(a.shape, ", "),
          fmt::join(b.shape, ", "));
  Shape shape = broadcast_shapes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.insert(shape.end(), {a.shape[a.dim(-2)], b.shape.back()});
  const int rank = static_cast<int>(shape.size());
  return a.graph->reduce(Reduce::Sum, shape, {depth}, [&](const Indices& at) {
    return product(broadcast_at(a, with_index(at, rank, rank - 1, at.back())),
                   broadcast_at(b, with_index(at, rank, rank - 2, at.back())));
  });
}

Value softmax(const Value& x, const Shape& dims) {
  const Value powers = map(zip(x, reduce(Reduce::Max, x, dims), Op::Sub), Op::Exp);
  return zip(powers, reduce(Reduce::Sum, powers, dims), Op::Div);
}

Value log_softmax(const Value& x, const Shape& dims) {
  const Value shifted = zip(x, reduce(Reduce::Max, x, dims), Op::Sub);
  const auto total = [&](const std::function<Expr(const Expr&)>& term) {
    return reduce(Reduce::Sum, map(shifted, term), dims);
  };
  const auto exp = [](const Expr& value) { return apply(Op::Exp, {value}); };
  if (x.graph->edition() == Edition::First) return zip(shifted, map(total(exp), Op::Log), Op::Sub);
  // The greatest element's own 1 stays out of the sum, in which it would round away a small rest.
  const Value rest = total([&](const Expr& value) { return select(equal(value, 0), 0, exp(value)); });
  const Value greatest = total([](const Expr& value) { return cast(DType::F32, equal(value, 0)); });
  return zip(shifted,
             zip(rest, greatest, [](const Expr& sum, const Expr& ones) { return log1p(sum + (ones - 1)); }),
             Op::Sub);
}

Value log_sum_exp(const Value& x, const Shape& dims) {
  // An infinite maximum is not subtracted, since inf - inf would be NaN.
  const Value shift = map(reduce(Reduce::Max, x, dims), [](const Expr& most) {
    return select(apply(Op::Abs, {most}) < INFINITY, most, 0);
  });
  const Value sums = reduce(Reduce::Sum, map(zip(x, shift, Op::Sub), Op::Exp), dims);
  return zip(sums, shift,
             [](const Expr& sum, const Expr& shifted_by) { return apply(Op::Log, {sum}) + shifted_by; });
}

// The variance is taken of the centred values, which avoids the cancellation in mean(x^2) - mean(x)^2.
Standardized standardize(const Value& x, const Shape& dims, double epsilon) {
  const Value centre = mean(x, dims);
  const Value centred = zip(x, centre, Op::Sub);
  const Value inverse = map(mean(zip(centred, centred, Op::Mul), dims),
                            [&](const Expr& variance) { return 1 / apply(Op::Sqrt, {variance + epsilon}); });
  return {zip(centred, inverse, Op::Mul), centre, inverse};
}

Value local_response(const Value& x, int dim, int64_t before, int64_t after, double bias, double alpha,
                     float beta) {
  require(before >= 0 && after >= 0, "its window is empty");
  Shape ahead(x.shape.size(), 0);
  Shape behind = ahead;
  ahead[dim] = before;
  behind[dim] = after;
  const Value squares = pad(zip(x, x, Op::Mul), ahead, behind, Border::Constant, 0.0);
  const Value sums = x.graph->reduce(Reduce::Sum, x.shape, {before + after + 1}, [&](const Indices& at) {
    return squares[with_index(at, x.rank(), dim, at[dim] + at.back())];
  });
  const Value base = map(sums, [&](const Expr& sum) { return sum * alpha + bias; });
  return zip(x, power(base, x.graph->reals({}, {-beta})), Op::Mul);
}

}  // namespace hone::ops
