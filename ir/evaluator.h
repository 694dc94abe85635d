// The meaning of a task, computed straight from its definition. Generated code is checked against this, so it
// shares nothing with scheduling or code generation, and prefers being obviously right to being fast.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/scalar.h"
#include "ir/task.h"

namespace hone {

// Evaluates single elements on demand, and only what they depend on, so that large tasks can be sampled.
// Each float operation rounds to f32; a sum is kept in double until it ends.
class Evaluator {
 public:
  // Gives an element of an input, by the tensor's position in the task and the offset in its storage.
  using InputSource = std::function<Scalar(int tensor, int64_t offset)>;

  // `task` must be valid and outlive the evaluator.
  Evaluator(const Task& task, InputSource inputs);

  // An element of a stage, by its row-major offset.
  Scalar at(int tensor, int64_t offset);

  // Stage bodies evaluated so far: a measure of the time spent.
  int64_t steps() const { return steps_; }

 private:
  Scalar compute(const Tensor& stage, int64_t offset);
  Scalar evaluate(const Expr& expr, std::span<const int64_t> point);

  const Task& task_;
  InputSource inputs_;
  std::vector<Shape> strides_;
  std::vector<bool> worth_keeping_;
  std::vector<std::unordered_map<int64_t, Scalar>> kept_;
  int64_t steps_ = 0;
};

}  // namespace hone
