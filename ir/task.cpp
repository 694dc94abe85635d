#include "ir/task.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "ir/text/printer.h"

namespace hone {
namespace {

template <typename Predicate>
std::vector<int> positions_where(const Task& task, Predicate wanted) {
  std::vector<int> positions;
  for (int position = 0; position < std::ssize(task.tensors); ++position) {
    if (wanted(task.tensors[position])) positions.push_back(position);
  }
  return positions;
}

}  // namespace

int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

Shape with_ones_for_zeros(Shape shape) {
  std::ranges::replace(shape, 0, 1);
  return shape;
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1}, std::multiplies<>());
  return strides;
}

Expr offset_of(const std::vector<Expr>& indices, const Shape& strides) {
  Expr offset = 0;
  for (size_t dim = 0; dim < indices.size(); ++dim) offset = offset + indices[dim] * strides[dim];
  return offset;
}

std::vector<Interval> ranges_of(const std::vector<Axis>& axes) {
  std::vector<Interval> ranges;
  ranges.reserve(axes.size());
  for (const Axis& each : axes) ranges.push_back(indices_of(each.extent));
  return ranges;
}

Op combiner_of(Reduce reduce) {
  switch (reduce) {
    case Reduce::Max: return Op::Max;
    case Reduce::Min: return Op::Min;
    case Reduce::Product: return Op::Mul;
    default: return Op::Add;
  }
}

Expr identity_of(Reduce reduce, DType dtype) {
  if (reduce == Reduce::Product) return literal(dtype, 1);
  if (reduce == Reduce::Sum) return literal(dtype, 0);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_float(dtype)) return reduce == Reduce::Max ? -kInfinity : kInfinity;
  return literal(dtype, reduce == Reduce::Max ? limits_of(dtype).lo : limits_of(dtype).hi);
}

int64_t Tensor::storage_elements() const {
  if (element_count(shape) == 0) return 0;
  const Shape steps = layout();
  int64_t last = 0;
  for (int dim = 0; dim < rank(); ++dim) last += (shape[dim] - 1) * steps[dim];
  return last + 1;
}

int64_t Tensor::iterations() const {
  int64_t count = 1;
  for (const Axis& each : axes) count *= each.extent;
  return count;
}

std::vector<int> Task::inputs() const {
  return positions_where(*this, [](const Tensor& tensor) { return tensor.is_input(); });
}

std::vector<int> Task::outputs() const {
  return positions_where(*this, [](const Tensor& tensor) { return tensor.role == Role::Output; });
}

std::vector<int> Task::stages() const {
  return positions_where(*this, [](const Tensor& tensor) { return !tensor.is_input(); });
}

std::vector<Tensor> Task::at(const std::vector<int>& positions) const {
  std::vector<Tensor> picked;
  for (const int position : positions) picked.push_back(tensors[position]);
  return picked;
}

std::string task_key(const Task& task) {
  return to_string(hash_of(canonical_text(task)));
}

}  // namespace hone
