// The meaning of a task, computed straight from its definition. Generated code is checked against this, so it
// knows nothing of schedules, loop nests or Halide, and prefers being obviously right to being fast. With
// code generation it shares the IR itself, including the affine form of offsets and the identity and the
// combiner of each reduction.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/evaluation/jitter.h"
#include "ir/evaluation/scalar.h"
#include "ir/task.h"
#include "support/error.h"

namespace hone {

// Evaluates single elements on demand, and only what they depend on, so that large tasks can be sampled. Each
// float operation rounds to f32; a sum is kept in double until it ends. It memoizes, so one object serves one
// thread.
class Evaluator {
 public:
  // Gives an element of an input, by the tensor's position in the task and the offset in its storage.
  using InputSource = std::function<Scalar(int tensor, int64_t offset)>;

  // `task` must be valid and outlive the evaluator. Past `cutoff`, evaluating throws OutOfTime.
  Evaluator(const Task& task, InputSource inputs, Jitter jitter = Jitter::None,
            Deadline cutoff = Deadline::max());

  // An element of a stage, by its row-major offset.
  Scalar at(int tensor, int64_t offset);

  // Stage bodies evaluated so far: a measure of the time spent.
  int64_t steps() const { return steps_; }

 private:
  // An expression, with what is the same at every point worked out.
  struct Node {
    Op op = Op::Literal;
    DType dtype = DType::F32;
    int id = 0;
    Scalar value;            // Of a literal; of a read, its offset where all axes and `args` are 0.
    std::vector<Node> args;  // Of a read, the terms of its offset,
    Shape factors;           // and by what each is multiplied.
    int64_t size = 1;        // In nodes, with the stages below that are not kept.
  };

  struct Stage {
    Node body;
    bool is_kept = false;  // Whether its elements are memoized in `kept`.
    bool is_jittered = false;
    std::unordered_map<int64_t, Scalar> kept;
  };

  Node node_for(const Expr& expr) const;
  Scalar compute(int tensor, int64_t offset);
  Scalar step(const Node& body, std::span<const int64_t> point);
  Scalar evaluate(const Node& node, std::span<const int64_t> point);

  const Task& task_;
  InputSource inputs_;
  Jitter jitter_;
  Deadline cutoff_;
  std::vector<Stage> stages_;      // For each tensor.
  std::vector<int64_t> elements_;  // For each tensor, the number of valid offsets.
  int64_t steps_ = 0;
};

}  // namespace hone
