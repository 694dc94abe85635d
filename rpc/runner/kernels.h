// Generated code, loaded into the runner. Errors are std::runtime_error.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "rpc/protocol.h"
#include "rpc/runner/tensors.h"
#include "runtime/pool.h"

namespace hone {

// Code bound to a task's tensors, with its constants packed.
struct BoundKernel {
  std::shared_ptr<TaskTensors> tensors;
  std::function<void()> run;
  std::shared_ptr<GuardedBuffer> packed;   // Both null for a library,
  std::shared_ptr<GuardedBuffer> scratch;  // which keeps its own.
  double last_ms = 0;
  // For a model.
  std::function<void(int first, int count)> run_steps;
  std::shared_ptr<GuardedBuffer> arena;
};

class Code {
 public:
  virtual ~Code() = default;

  // The kernel keeps what it needs of this code alive.
  virtual BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) = 0;
};

// A candidate runs on `pool`, which must outlive it; a library starts its own `threads`.
std::unique_ptr<Code> load_code(const AddCode& request, hone_pool* pool, int threads);

}  // namespace hone
