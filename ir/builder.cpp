#include "ir/builder.h"

#include <utility>

#include "ir/validate.h"
#include "support/error.h"

namespace hone {

Indices first_axes(size_t count) {
  Indices indices;
  indices.reserve(count);
  for (int number = 0; std::cmp_less(number, count); ++number) indices.push_back(axis(number));
  return indices;
}

std::vector<Axis> unnamed_axes(const Shape& shape) {
  std::vector<Axis> axes;
  for (const int64_t extent : shape) axes.push_back({"", extent});
  return axes;
}

Tensor make_stage(std::string name, std::vector<Axis> axes, const Expr& body, Reduce reduce,
                  const std::vector<Axis>& reduced) {
  Tensor stage{.name = std::move(name),
               .dtype = body.dtype(),
               .axes = std::move(axes),
               .reduce = reduce,
               .body = body};
  for (const Axis& each : stage.axes) stage.shape.push_back(each.extent);
  stage.axes.insert(stage.axes.end(), reduced.begin(), reduced.end());
  return stage;
}

TensorRef TaskBuilder::input(std::string name, Shape shape, DType dtype) {
  return add({.name = std::move(name), .role = Role::Activation, .dtype = dtype, .shape = std::move(shape)});
}

TensorRef TaskBuilder::constant(std::string name, Shape shape, DType dtype) {
  return add({.name = std::move(name), .role = Role::Constant, .dtype = dtype, .shape = std::move(shape)});
}

TensorRef TaskBuilder::compute(std::string name, std::vector<Axis> axes, const Body& body) {
  return reduce(std::move(name), Reduce::None, std::move(axes), {}, body);
}

TensorRef TaskBuilder::reduce(std::string name, Reduce kind, std::vector<Axis> axes,
                              const std::vector<Axis>& reduced, const Body& body) {
  const Expr value = body(first_axes(axes.size() + reduced.size()));
  return add(make_stage(std::move(name), std::move(axes), value, kind, reduced));
}

TensorRef TaskBuilder::add(Tensor tensor) {
  validate_next_tensor(task_, tensor);
  // Strides that say "dense" must not give another key.
  if (tensor.strides == dense_strides(tensor.shape)) tensor.strides.clear();
  task_.tensors.push_back(std::move(tensor));
  return {static_cast<int>(task_.tensors.size()) - 1, task_.tensors.back().dtype};
}

Task TaskBuilder::finish(const std::vector<TensorRef>& outputs) {
  for (const TensorRef& output : outputs) {
    Tensor& tensor = task_.tensors.at(output.position);
    if (tensor.is_input()) throw InputError("'{}' is an input; copy it in a stage to return it", tensor.name);
    tensor.role = Role::Output;
  }
  validate_whole(task_);
  return std::move(task_);
}

}  // namespace hone
