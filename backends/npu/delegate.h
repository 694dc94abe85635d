// Measures models through a vendor's external delegate, in a board's own TFLite interpreter.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/npu/model.h"
#include "requests/npu.h"
#include "rpc/client.h"

namespace hone {

struct DelegateSetup {
  std::string path;  // On the device.
  std::string python = "python3";
  int threads = 1;  // For what stays on the CPU.
  int timeout_seconds = 1800;
  double tolerance = 0;  // For DelegateRun::error.
};

// "vx" for /usr/lib/libvx_delegate.so.
std::string delegate_name(const std::string& path);

struct DelegateCandidate {
  DelegateOptions options;
  std::string model;  // What a vendor's compiler made of the original; empty for the original itself.
};

// The operators that one call of the delegate stands for, by the tensors at their edge.
struct DelegatePart {
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;
};

struct DelegateRun {
  std::vector<DelegatePart> parts;
  double first_run_ms = 0;  // With loading, and whatever the delegate compiles.
  // From the CPU's outputs, as a share of the largest float or of a quantized type's range.
  double error = 0;
  std::vector<double> samples_ms;  // One for each round.
};

struct DelegateAnswer {
  enum class Outcome : uint8_t { Ran, Refused, Crashed, TimedOut };
  Outcome outcome = Outcome::Ran;
  std::string message;
  std::vector<DelegateRun> runs;       // For each candidate, timed in turns.
  std::vector<double> cpu_samples_ms;  // Of the interpreter without the delegate, from the same rounds.
};

// Throws InputError if the device lacks Python, an interpreter or the delegate, or the model cannot be
// checked.
DelegateAnswer run_delegate(RunnerClient& runner, const DelegateSetup& setup, const NpuModel& original,
                            const std::vector<DelegateCandidate>& candidates);

// For each operator, the part that took it, from 1, or 0.
std::vector<int> parts_by_operator(const Outline& outline, const std::vector<DelegatePart>& parts);

Offloads offloads_to(const std::string& delegate_path, const Outline& outline,
                     const std::vector<int>& part_of_operator);

}  // namespace hone
