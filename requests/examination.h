// What came of trying each step of tuning on a device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/records.h"

namespace hone {

struct Finding {
  enum class Outcome : uint8_t { Passed, Warned, Skipped, Failed };

  std::string step;
  Outcome outcome = Outcome::Skipped;
  std::string detail;  // What was found, or the cause.
  std::string remedy;  // Where `detail` has none.
};

struct Examination {
  std::string address;
  std::vector<Finding> findings;  // For connect, copy, start, load, verify, time and opencl.
  std::optional<Device> device;   // Once the runner has started.
};

}  // namespace hone
