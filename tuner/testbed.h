#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/records.h"
#include "ir/error.h"
#include "rpc/client.h"
#include "tuner/worker.h"

namespace hone {

// Candidate code, as a worker built it.
using Kernel = std::shared_ptr<const Built>;

// A task as the testbed knows it. Its address identifies it.
struct Specimen {
  const Task* task = nullptr;
  Kernel plain;
  // Set by Testbed::establish().
  AddTask tensors;
  double plain_ms = 0;
};

struct Verdict {
  Status status = Status::Ok;
  std::string message;
  double ms = 0;  // Of the one checked run.
};

// No kernel of a task can be verified or timed, though those of other tasks may.
class Untunable : public std::runtime_error {
 public:
  Untunable(std::string_view stage, std::string_view cause, bool is_input = false)
      : std::runtime_error(fmt::format("{}: {}", stage, cause)), is_input_(is_input) {}
  bool is_input() const { return is_input_; }  // Whether it is the task that must change.

 private:
  bool is_input_;
};

// A runner with a memory: it puts back whatever a crash or the limit on memory took away.
class Testbed {
 public:
  Testbed(std::vector<std::string> runner_command, int threads);

  Roofline measure_roofline();

  // Picks inputs on which the plain kernel's output is informative, and checks it against the evaluator.
  // Throws Untunable.
  void establish(Specimen& specimen);

  // A kernel that is wrong, crashes or hangs gives a verdict, and the testbed goes on.
  Verdict check(const Specimen& specimen, const Kernel& kernel);

  // For each kernel, which has passed check(), a sample from each round. Throws ChildLost, and goes on.
  std::vector<std::vector<double>> time(const Specimen& specimen, const std::vector<Kernel>& kernels,
                                        int rounds);

  // Frees the device's memory for the specimen's other kernels.
  void keep_only(const Specimen& specimen, const Kernel& kept);

 private:
  struct Resident {
    const Specimen* specimen;
    int64_t id;
    int64_t bytes;
    std::map<Kernel, int64_t> kernels;
  };

  RunnerClient& runner();
  void reset();
  CheckResult admit(const Specimen& specimen);
  Resident& resident(const Specimen& specimen);
  int64_t id_of(Resident& resident, const Kernel& kernel);
  void evict(std::list<Resident>::iterator which);

  std::vector<std::string> command_;
  int threads_;
  std::optional<RunnerClient> runner_;
  std::list<Resident> residents_;  // The most recently used first.
  int64_t next_id_ = 1;
};

}  // namespace hone
