// Candidates are compared with a plain kernel's output on the device. These checks are why that output is
// trusted.
//
// The evaluator is too slow for every element of every candidate, so the check has two links. The evaluator
// vouches for the plain kernel at sample points, and the plain kernel vouches for each candidate at every
// element. The second proves little if the output is nearly all NaN or one value, which Evidence tells.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/evaluation/evaluator.h"
#include "ir/task.h"
#include "rpc/protocol.h"

namespace hone {

// For each output: its corners, the ends of each axis where tails lie, and seeded points between. They depend
// only on the shapes, so the device and the evaluator are asked for the same ones.
std::vector<Offsets> sample_points(const Task& task);

// What agreeing with some outputs proves, from the least to the most. An output with only a few elements is
// never judged to be one value or saturated.
enum class Evidence : uint8_t {
  NotFinite,  // Most elements are NaN or infinite.
  OneValue,   // All are equal.
  Saturated,  // Nearly all are at the least or the greatest value, as after a clamp.
  SomeNans,   // Enough, though an element that is NaN says little.
  Enough,
};

// That of the weakest output.
Evidence evidence_in(const Task& task, const std::vector<OutputSummary>& outputs);

// The evaluator's values at the first sample points of each output, for one set of inputs.
class Expectation {
 public:
  // It stops after about `most_steps` of the evaluator, but has a point of each output. Throws OutOfTime.
  // `task` must outlive it.
  Expectation(const Task& task, AddTask tensors, int64_t most_steps, Deadline cutoff);

  const AddTask& tensors() const { return tensors_; }

  // Whether no expected value is NaN or infinite.
  bool is_finite() const;

  // Where the sampled outputs depart from it by more than the tolerance and than float32 must
  // (ir/evaluation/jitter.h); empty if they do not.
  std::string departure_of(const std::vector<OutputSummary>& outputs);

  // By what share of its largest value a right kernel's output may be off.
  double share_for_rounding(const std::vector<OutputSummary>& outputs);

 private:
  using Values = std::vector<std::vector<Scalar>>;  // For each output and point.

  Values evaluate(Jitter jitter, int64_t most_steps) const;
  double rounding_error(Jitter jitter, size_t output);

  const Task* task_;
  AddTask tensors_;
  Deadline cutoff_;
  std::vector<Offsets> points_;
  Values wanted_;
  std::map<Jitter, Values> jittered_;  // Evaluated only when needed.
};

// Where one point depends on a whole layer, this is about a second.
constexpr int64_t kStepsForReference = 10'000'000;

}  // namespace hone
