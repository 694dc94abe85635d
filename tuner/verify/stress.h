// Winners also face the inputs on which sums lose their accuracy.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tuner/measure/measurer.h"
#include "tuner/verify/test_inputs.h"

namespace hone {

// The evaluator's results for one task under each Stress, worked out once for all its kernels. A stress under
// which they are not finite is left out. The task must outlive this.
class StressTests {
 public:
  StressTests() = default;

  // None for a task whose accuracy no schedule changes, or whose results are halves or integers. Throws
  // OutOfTime.
  StressTests(const Task& task, Deadline cutoff);

  // What is wrong with the kernel; empty if nothing is.
  std::string fault_of(const Kernel& kernel, Measurer& measurer);

 private:
  const Task* task_ = nullptr;
  std::vector<std::pair<Stress, Expectation>> tests_;
};

}  // namespace hone
