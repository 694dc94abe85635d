#include "frontend/ops/generators.h"

#include <cmath>
#include <numbers>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "ir/limits.h"

namespace hone::ops {

namespace {

Value counted_range(const Expr& first, const Expr& limit, const Expr& step, GraphBuilder& graph) {
  const auto whole = [&](const Expr& number) { return graph.tracer().whole_number_in(number); };
  const std::optional<int64_t> stride = whole(step).value_or(0).as_integer();
  Expr size = cast(DType::I32, apply(Op::Ceil, {cast(DType::F32, limit - first) / cast(DType::F32, step)}));
  if (const std::optional<Expr> span = whole(limit - first); span && stride.value_or(0) != 0)
    size = ((*stride > 0 ? *span : -*span) + (std::abs(*stride) - 1)) / std::abs(*stride);
  const Extent extent = graph.extent_of(size);
  return graph.with_extents(
      graph.compute({extent.capacity},
                    [&](const Indices& at) { return first + cast(first.dtype(), at[0]) * step; }),
      {extent});
}

}  // namespace

Value range(const Value& start, const Value& limit, const Value& step) {
  if (!start.is_constant() || !limit.is_constant() || !step.is_constant())
    return counted_range(reshape(start, {})[{}], reshape(limit, {})[{}], reshape(step, {})[{}], *start.graph);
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

// A hash of the element's place, the seed and the draw, with the mixing steps of MurmurHash3's end. It needs
// no state but the draw, so elements are made in any order and in vectors.
Value random_uniform(GraphBuilder& graph, const Extents& shape, int64_t seed) {
  const auto mixed = [](Expr bits) {
    const auto folded = [&](int by) {
      return bit_xor(bits, bit_and(shift_right(bits, by), (1 << (32 - by)) - 1));
    };
    bits = folded(16) * static_cast<int32_t>(0x85EBCA6B);
    bits = folded(13) * static_cast<int32_t>(0xC2B2AE35);
    return folded(16);
  };
  const Expr draw = graph.draw();
  const Value seeds =
      graph.integers({1}, {static_cast<int32_t>(hash_of(std::to_string(seed)).low)}, DType::I32);
  const Value key = graph.compute({}, [&](const Indices&) { return mixed(draw + seeds[{0}]); });
  const Shape capacities = capacities_of(shape);
  const Value bits = graph.compute(capacities, [&](const Indices& at) {
    return mixed(offset_of(at, dense_strides(capacities)) + key[{}]);
  });
  return graph.with_extents(
      map(bits,
          [&](const Expr& word) {
            return (cast(DType::F32, bit_and(mixed(bit_xor(word, key[{}])), 0x7FFFFF)) + 0.5) * 0x1p-23;
          }),
      shape);
}

// The transform of Box and Muller.
Value random_normal(GraphBuilder& graph, const Extents& shape, int64_t seed) {
  const Value first = random_uniform(graph, shape, seed);
  return zip(first, random_uniform(graph, shape, ~seed), [](const Expr& a, const Expr& b) {
    return apply(Op::Sqrt, {apply(Op::Log, {a}) * -2}) * apply(Op::Cos, {b * (2 * std::numbers::pi)});
  });
}

}  // namespace hone::ops
