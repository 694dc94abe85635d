// Tries each step that tuning takes on a device, with one small kernel, to tell which fails and what to do.
#pragma once

#include "tuner/measure/device.h"

namespace hone {

struct Finding {
  enum class Outcome : uint8_t { Passed, Warned, Skipped, Failed };

  std::string step;
  Outcome outcome = Outcome::Skipped;
  std::string detail;  // What was found, or the cause.
  std::string remedy;  // Where `detail` has none.
};

struct Examination {
  std::vector<Finding> findings;  // For connect, copy, start, load, verify, time and opencl.
  std::optional<Device> device;   // Once the runner has started.
};

// The steps after one that fails are skipped. Having no OpenCL fails only if the choice is a GPU.
Examination examine(const Programs& programs, const TargetChoice& choice);

}  // namespace hone
