#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// NumPy's einsum, as one sum of products.
Value einsum(std::string equation, const std::vector<Value>& operands);

}  // namespace hone::ops
