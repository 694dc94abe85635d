#include "frontend/ops/generators.h"

#include <cmath>

#include "frontend/ops/movement.h"
#include "ir/limits.h"

namespace hone::ops {

Value range(const Value& start, const Value& limit, const Value& step) {
  const auto number = [](const Value& value) {
    const int64_t whole = value.integer("its range");
    return is_float(value.dtype) ? static_cast<double>(value.reals("")[0]) : static_cast<double>(whole);
  };
  const double count = std::ceil((number(limit) - number(start)) / number(step));
  require(count <= kMaxElements, "its step is 0, or its range too long");
  if (count <= 0) return start.graph->constant(start.dtype, {0}, {});
  const Expr first = reshape(start, {})[{}];
  const Expr stride = reshape(step, {})[{}];
  return start.graph->compute({static_cast<int64_t>(count)},
                              [&](const Indices& at) { return first + cast(start.dtype, at[0]) * stride; });
}

Value one_hot(const Value& indices, int64_t depth, int64_t dim, const Expr& on, const Expr& off, bool wraps) {
  Value result{.shape = Shape(indices.shape.size() + 1)};
  const int added = result.dim(dim);
  result.shape = indices.shape;
  result.shape.insert(result.shape.begin() + added, depth);
  return indices.graph->compute(result.shape, [&](Indices at) {
    const Expr place = cast(DType::I64, at[added]);
    at.erase(at.begin() + added);
    const Expr index = cast(DType::I64, indices[at]);
    return select(equal(index, place) || (boolean(wraps) && equal(index + depth, place)), on, off);
  });
}

}  // namespace hone::ops
