// The fixed-point functions behind TFLite's reference kernels, rounding for rounding as in gemmlowp. All
// values are i32. "Qn" is one with n bits before the point, so Q0 stands for value / 2^31.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::fixed {

// The place of the highest bit that is set; 0 for anything below 2.
Value floor_log2(const Value& x);

// 2^exponent, for exponents from 0 to 30. Multiplying by it stands in for a left shift, which the IR lacks.
Expr two_to_the(const Expr& exponent);

// fraction * 2^exponent, with the fraction in Q0.
struct Factor {
  Value fraction;
  Value exponent;
};
Factor reciprocal(const Value& x);           // Of a positive whole number.
Factor inverse_square_root(const Value& x);  // Of a whole number; about 1 for 0.

// x times a factor that broadcasts against it, and times 2^`more`.
Value times(const Value& x, const Factor& factor, int more = 0);

Value exp_of_negative(const Value& x);      // From Q5 to Q0.
Value log_of_at_least_one(const Value& x);  // From Q12 to Q5.

}  // namespace hone::fixed
