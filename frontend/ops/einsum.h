// Einstein summation.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// NumPy's einsum, as one sum of products with no search for an order of contraction. Without "->", the result
// has the dimensions of "..." and then the labels that occur once, in the order of their codes.
Value einsum(std::string equation, const std::vector<Value>& operands);

}  // namespace hone::ops
