#include "tuner/testbed.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/error.h"
#include "ir/work.h"
#include "tuner/reference.h"

namespace hone {
namespace {

using std::chrono::milliseconds;

// Tensors and references kept on the device between rounds. One task may take more.
constexpr int64_t kResidentBytes = int64_t{768} << 20;
constexpr uint64_t kInputSeed = 1;

// For float inputs that declare no range: tried in turn, until the output is finite and not saturated.
constexpr auto kUsualRanges =
    std::to_array<ValueRange>({{-1, 1}, {-0.125, 0.125}, {0.25, 1}, {-0.01, 0.01}, {0.01, 0.05}, {-8, 8}});

// Time-outs scale with the task, and leave room for a busy machine.
milliseconds plain_timeout(const Task& task) {
  constexpr int64_t kSlowestPerMs = 20'000;
  return milliseconds(20'000 + (flops_of(task) + compulsory_bytes(task)) / kSlowestPerMs);
}

milliseconds run_timeout(const Specimen& specimen) {
  return milliseconds(2000 + static_cast<int64_t>(30 * specimen.plain_ms));
}

}  // namespace

Testbed::Testbed(std::vector<std::string> runner_command, int threads)
    : command_(std::move(runner_command)), threads_(threads) {}

RunnerClient& Testbed::runner() {
  if (!runner_) runner_.emplace(command_).call(UseThreads{threads_});
  return runner_.value();
}

void Testbed::reset() {
  runner_.reset();
  residents_.clear();
}

Roofline Testbed::measure_roofline() {
  return runner().call(MeasureRoofline());
}

void Testbed::evict(std::list<Resident>::iterator which) {
  Drop drop{{which->id}};
  for (const auto& [kernel, id] : which->kernels) drop.ids.push_back(id);
  residents_.erase(which);
  runner().call(drop);
}

CheckResult Testbed::admit(const Specimen& specimen) {
  const int64_t bytes = 2 * compulsory_bytes(*specimen.task);
  int64_t total = bytes;
  for (const Resident& each : residents_) total += each.bytes;
  while (total > kResidentBytes && !residents_.empty()) {
    total -= residents_.back().bytes;
    evict(std::prev(residents_.end()));
  }
  AddTask tensors = specimen.tensors;
  tensors.id = next_id_++;
  runner().call(tensors, plain_timeout(*specimen.task));
  Resident& added = residents_.emplace_front(Resident{&specimen, tensors.id, bytes});
  return runner().call(SetReference{id_of(added, specimen.plain), sample_points(*specimen.task)},
                       plain_timeout(*specimen.task));
}

Testbed::Resident& Testbed::resident(const Specimen& specimen) {
  const auto found = std::ranges::find(residents_, &specimen, &Resident::specimen);
  if (found == residents_.end()) {
    admit(specimen);
  } else {
    residents_.splice(residents_.begin(), residents_, found);
  }
  return residents_.front();
}

int64_t Testbed::id_of(Resident& resident, const Kernel& kernel) {
  if (const auto known = resident.kernels.find(kernel); known != resident.kernels.end()) return known->second;
  const int64_t id = next_id_++;
  runner().call(AddCode{id, kernel->code});
  runner().call(
      AddKernel{.id = id,
                .task = resident.id,
                .code = id,
                .packed_bytes = kernel->packed_bytes,
                .scratch_bytes = kernel->shared_scratch_bytes + threads_ * kernel->thread_scratch_bytes},
      plain_timeout(*resident.specimen->task));
  return resident.kernels[kernel] = id;
}

void Testbed::establish(Specimen& specimen) {
  const Task& task = *specimen.task;
  std::string weakness;
  try {
    for (const ValueRange usual : kUsualRanges) {
      specimen.tensors = describe_tensors(task, usual, kInputSeed);
      const CheckResult result = admit(specimen);
      if (!result.fault.empty()) throw Untunable("running the plain kernel", result.fault);
      specimen.plain_ms = result.ms;
      if (const std::string found = weakness_of(task, result.outputs); !found.empty()) {
        weakness = weakness.empty() ? found : weakness;
        evict(residents_.begin());
        continue;
      }
      const std::string departure =
          departure_from_evaluator(task, specimen.tensors, sample_points(task), result.outputs);
      if (!departure.empty()) throw Untunable("checking the plain kernel", departure);
      return;
    }
  } catch (const ChildLost& lost) {
    reset();
    throw Untunable("running the plain kernel", lost.what());
  } catch (const Failure& refusal) {
    reset();
    throw Untunable("loading the plain kernel", refusal.what());
  }
  throw Untunable(weakness + " on the inputs tried, so no kernel can be verified",
                  "in a task list, give the inputs suitable ranges, as in `input x: f32[8] in [0, 1]`", true);
}

Verdict Testbed::check(const Specimen& specimen, const Kernel& kernel) {
  try {
    const int64_t id = id_of(resident(specimen), kernel);
    const CheckResult result = runner().call(Check{id}, run_timeout(specimen));
    if (result.fault.empty()) return {.ms = result.ms};
    // A wrong kernel may have written anywhere.
    reset();
    return {Status::WrongOutput, result.fault};
  } catch (const ChildLost& lost) {
    reset();
    return {lost.timed_out() ? Status::TimedOut : Status::Crashed, lost.what()};
  } catch (const Failure& refusal) {
    reset();
    return {Status::Crashed, refusal.what()};
  }
}

std::vector<std::vector<double>> Testbed::time(const Specimen& specimen, const std::vector<Kernel>& kernels,
                                               int rounds) {
  try {
    Time request{.rounds = rounds};
    for (const Kernel& kernel : kernels) request.kernels.push_back(id_of(resident(specimen), kernel));
    std::vector<std::vector<double>> samples;
    for (Samples& each : runner().call(request, run_timeout(specimen) * rounds * std::ssize(kernels)).kernels)
      samples.push_back(std::move(each.ms));
    return samples;
  } catch (const ChildLost&) {
    reset();
    throw;
  }
}

void Testbed::keep_only(const Specimen& specimen, const Kernel& kept) {
  const auto found = std::ranges::find(residents_, &specimen, &Resident::specimen);
  if (found == residents_.end()) return;
  Drop drop;
  for (const auto& [kernel, id] : found->kernels) {
    if (kernel != kept) drop.ids.push_back(id);
  }
  std::erase_if(found->kernels, [&](const auto& entry) { return entry.first != kept; });
  try {
    runner().call(drop);
  } catch (const ChildLost&) {
    reset();
  }
}

}  // namespace hone
