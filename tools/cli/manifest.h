// manifest.json, which describes a compiled folder to `hone run`, `hone bench` and users' own tools.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rpc/client.h"
#include "tools/cli/commands.h"
#include "tuner/compile.h"

namespace hone {

constexpr const char* kManifestName = "manifest.json";

// How long one request to run or time a compiled task may take.
constexpr std::chrono::hours kLongestRun(1);

Json tensors_as_json(const Task& task, const std::vector<int>& positions);

std::string manifest_text(const std::vector<ChosenSchedule>& schedules, const Setting& setting,
                          const std::string& prefix);

// A compiled folder, loaded into a runner.
class CompiledFolder {
 public:
  // Keeps the tasks that --task names. Throws InputError if the folder is not one that `hone compile` wrote.
  explicit CompiledFolder(const Options& options);

  const std::vector<ListedTask>& tasks() const { return tasks_; }
  int threads() const { return threads_; }
  RunnerClient& runner() { return runner_; }

  // Binds a task's entry to these tensors, in place of the previous one, and gives the kernel's id.
  int64_t bind(const ListedTask& listed, AddTask tensors);

 private:
  RunnerClient runner_;
  std::vector<ListedTask> tasks_;
  int threads_ = 1;
};

}  // namespace hone
