// Reductions, and the products and normalisations that are made of them. Reduced dimensions stay, with
// extent 1.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// The dimensions of `x` from `first` on.
Shape dims_from(const Value& x, int first);

// Negative `dims` count from the end. Bools reduce as 0 and 1.
Value reduce(Reduce kind, const Value& x, const Shape& dims);

// The mean of integers rounds towards zero.
Value mean(const Value& x, const Shape& dims);
Value sum_of_squares(const Value& x, const Shape& dims);

// The cumulative sum or product along `dim`. Each element is a reduction of its own, so the work is quadratic
// in the extent.
Value running_total(Reduce kind, const Value& x, int dim, bool is_exclusive, bool is_reversed);

// Where the greatest or least element is, as i32. Among equals it is the first, or with `takes_last` the
// last.
Value index_of(Reduce extreme, const Value& x, int dim, bool takes_last);

// NumPy's matmul.
Value matmul(const Value& a, const Value& b);

// These three subtract the maximum first, so that no exponential overflows.
Value softmax(const Value& x, const Shape& dims);
Value log_softmax(const Value& x, const Shape& dims);
Value log_sum_exp(const Value& x, const Shape& dims);

struct Standardized {
  Value result;
  Value mean;
  Value inverse_deviation;
};

// (x - mean) / sqrt(variance + epsilon) over `dims`, with the population variance.
Standardized standardize(const Value& x, const Shape& dims, double epsilon);

// x[i] / (bias + alpha * s) ^ beta along `dim`, where s sums the squares from x[i - before] to x[i + after].
Value local_response(const Value& x, int dim, int64_t before, int64_t after, double bias, double alpha,
                     float beta);

}  // namespace hone::ops
