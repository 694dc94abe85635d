#pragma once

#include "frontend/graph_builder.h"

// Reductions, and the products and normalisations that are made of them. Reduced dimensions stay, with
// extent 1.
namespace hone::ops {

// The dimensions of `x` from `first` on.
Shape dims_from(const Value& x, int first);

// Bools reduce as 0 and 1.
Value reduce(Reduce kind, const Value& x, const Shape& dims);
Value mean(const Value& x, const Shape& dims);
Value sum_of_squares(const Value& x, const Shape& dims);
Value running_sum(const Value& x, int dim, bool is_exclusive, bool is_reversed);

// Where the greatest or least element is, as i32.
Value index_of(Reduce extreme, const Value& x, int dim, bool takes_last);

// NumPy's matmul.
Value matmul(const Value& a, const Value& b);

Value softmax(const Value& x, const Shape& dims);
Value log_softmax(const Value& x, const Shape& dims);
Value log_sum_exp(const Value& x, const Shape& dims);

struct Standardized {
  Value result;
  Value mean;
  Value inverse_deviation;
};
Standardized standardize(const Value& x, const Shape& dims, double epsilon);

// x / (bias + alpha * sum of the squares from `before` ahead to `after` behind) ^ beta
Value local_response(const Value& x, int dim, int64_t before, int64_t after, double bias, double alpha,
                     float beta);

}  // namespace hone::ops
