// Generated code, loaded into the runner. Errors are std::runtime_error.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "rpc/protocol.h"
#include "rpc/runner/tensors.h"
#include "runtime/pool.h"

namespace hone {

// Code bound to a task's tensors, with its constants packed. Times are in ms.
struct BoundKernel {
  std::shared_ptr<TaskTensors> tensors;
  // Runs it on poisoned scratch, leaves the outputs in `tensors`, and checks the guards of its own memory.
  std::function<CheckResult()> run_once;
  std::function<double(int calls)> time;  // Of all the calls together.
  int most_calls = 100'000;               // In one sample.
  double last_ms = 0;                     // Of one call, as last seen. It decides the calls in a sample.

  // For a model.
  std::function<double(int first, int count)> run_steps;
  std::function<std::string(int64_t offset, int64_t bytes)> read_arena;
  std::function<std::vector<int64_t>()> output_extents = [] { return std::vector<int64_t>(); };
};

// A launch costs far more than a short kernel's own time.
constexpr int kMostGpuCalls = 32;

// One that is timed by the wall clock. It may write to `scratch` and `kept`, of which the first is poisoned.
BoundKernel cpu_kernel(std::shared_ptr<TaskTensors> tensors, const std::function<void()>& run,
                       const std::shared_ptr<GuardedBuffer>& scratch = {},
                       const std::shared_ptr<GuardedBuffer>& kept = {});

// The fault of a kernel that has touched the guards of these, which may be null; else empty.
std::string fault_in(std::initializer_list<const GuardedBuffer*> own_memory);

// What AddCode loaded: a candidate or a compiled library, for a CPU or a GPU.
class Code {
 public:
  virtual ~Code() = default;
  // The kernel keeps what it needs of this code alive.
  virtual BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) = 0;
};

// What stands in for the packed constants of all candidates; see AddKernel::cold_bytes.
class ColdWeights {
 public:
  void reserve(int64_t bytes);
  // The part that was used longest ago. `bytes` must have been reserved.
  char* next(int64_t bytes);

 private:
  std::optional<GuardedBuffer> ring_;
  int64_t used_bytes_ = 0;
};

// `pool` and `cold` must outlive it.
std::unique_ptr<Code> load_candidate(const std::string& shared_object, hone_pool* pool, ColdWeights& cold);

}  // namespace hone
