// A build worker: a process that turns schedules into code, so that LLVM's hangs and aborts cost one trial.
#pragma once

#include <functional>
#include <string>
#include <tuple>

#include "rpc/wire.h"

namespace hone {

struct BuildJob {
  std::string task;  // In the task language.
  std::string schedule;
  std::string isa;
  bool links = true;
  static auto fields(auto& m) { return std::tie(m.task, m.schedule, m.isa, m.links); }
};

struct Built {
  std::string error;  // Empty on success.
  bool timed_out = false;
  std::string object;  // Or OpenCL source.
  std::string code;    // The same as the runner takes it.
  int64_t packed_bytes = 0;
  int64_t shared_scratch_bytes = 0;
  int64_t thread_scratch_bytes = 0;
  static auto fields(auto& m) {
    return std::tie(m.error, m.timed_out, m.object, m.code, m.packed_bytes, m.shared_scratch_bytes,
                    m.thread_scratch_bytes);
  }
};

// Answers jobs on the standard streams until they close.
void serve_builds(const std::function<Built(const BuildJob&)>& builder);

}  // namespace hone
