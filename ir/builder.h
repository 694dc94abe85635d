// Builds tasks from C++:
//
//   TaskBuilder builder("dense");
//   const TensorRef x = builder.input("x", {8, 64});
//   const TensorRef w = builder.constant("w", {64, 32});
//   const TensorRef y = builder.reduce("y", Reduce::Sum, {{"i", 8}, {"j", 32}}, {{"k", 64}},
//                                      [&](const Indices& at) { return x(at[0], at[2]) * w(at[2], at[1]); });
//   const Task task = builder.finish({y});
//
// Every call throws InputError for what the text form would refuse.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/task.h"

namespace hone {

// A stage's axes as expressions: its dimensions, then those reduced.
using Indices = std::vector<Expr>;

// The axes numbered 0 to count - 1.
Indices first_axes(size_t count);

// For a stage that is only ever evaluated.
std::vector<Axis> unnamed_axes(const Shape& shape);

// A handle on a tensor of the task being built. Indexing it gives an expression that reads the tensor.
struct TensorRef {
  int position = 0;
  DType dtype = DType::F32;

  Expr operator[](Indices indices) const { return read(position, dtype, std::move(indices)); }

  template <typename... Index>
  Expr operator()(const Index&... indices) const {
    return (*this)[Indices{Expr(indices)...}];
  }
};

// A stage as a value, unchecked.
Tensor make_stage(std::string name, std::vector<Axis> axes, const Expr& body, Reduce reduce = Reduce::None,
                  const std::vector<Axis>& reduced = {});

// Validates each tensor as it is added, so a finished task is valid.
class TaskBuilder {
 public:
  using Body = std::function<Expr(const Indices&)>;

  explicit TaskBuilder(std::string name) : task_{.name = std::move(name)} {}

  TensorRef input(std::string name, Shape shape, DType dtype = DType::F32);
  TensorRef constant(std::string name, Shape shape, DType dtype = DType::F32);
  // These two add a temporary stage, of the type of its body. `body` is called once, with the axes as
  // symbols.
  TensorRef compute(std::string name, std::vector<Axis> axes, const Body& body);
  TensorRef reduce(std::string name, Reduce kind, std::vector<Axis> axes, const std::vector<Axis>& reduced,
                   const Body& body);

  // Adds any tensor, such as an input with strides or a range.
  TensorRef add(Tensor tensor);

  const Task& so_far() const { return task_; }

  // Makes `outputs` outputs, beside the stages that were added as such. The builder is spent afterwards.
  Task finish(const std::vector<TensorRef>& outputs = {});

 private:
  Task task_;
};

}  // namespace hone
