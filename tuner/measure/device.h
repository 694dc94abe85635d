#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/records.h"
#include "ir/targets/target.h"
#include "ir/targets/target_names.h"
#include "ir/task.h"
#include "rpc/client.h"

namespace hone {

// Hone's other processes.
struct Programs {
  std::vector<Endpoint> runners;      // One on each device.
  std::vector<std::string> worker;    // The command.
  Deadline cutoff = Deadline::max();  // Of the workers; see Child.
};

enum class Unit : uint8_t { Any, Cpu, Gpu };

// What --target and the flags beside it ask for. Empty means the device's best.
struct TargetChoice {
  std::optional<Isa> isa;
  std::optional<int> threads;
  std::string cores;  // "big" (all but the slowest cluster), "little" (that one), or a list such as "0,4-7".
  Unit unit = Unit::Any;                // Any is the CPU, unless a log has only records of a GPU.
  std::string gpu;                      // A part of an OpenCL device's name.
  std::optional<double> max_launch_ms;  // By default the GPU profile's.
  const KnownBoard* board = nullptr;
  std::optional<Isa> cpu;  // That is to run the library, if the flags say: for a GPU, its host's.
};

// The cores that may be used, the fastest first. By default they are the fastest cluster's, and as many more
// clusters' as the threads need. A core's further hardware threads come last in its cluster. Throws
// InputError.
std::vector<int> choose_cores(const DeviceReport& report, const TargetChoice& choice);

// A device as the log knows it when these of its cores are used. It has no name yet.
Device device_from(const DeviceReport& report, const TargetChoice& choice);

// The device to compile for when none is at hand or in a log: the choice's board, or any with its CPU.
Device device_described_by(const TargetChoice& choice);

// Whether a logged device may be that board. An emulated one stands in for any.
bool may_be(const Device& device, const KnownBoard& board);

// Pins a runner's threads as the choice says, or has it open the GPU. Throws InputError if it has no such
// one.
ProbedGpu use_device(RunnerClient& runner, const TargetChoice& choice, int threads);

// The device as it is when that GPU is used.
Device with_gpu(Device device, ProbedGpu gpu);

// Asks a runner. `lists_gpus` takes longer, and is for a description that is kept or shown.
Device probe_device(const Endpoint& endpoint, const TargetChoice& choice = {}, bool lists_gpus = false);

// What keeps two devices from sharing trials; empty if nothing does.
std::string difference_between(const Device& a, const Device& b);

// Throws InputError if a GPU is asked for of which nothing is known.
Setting setting_for(const Device& device, const TargetChoice& choice);

// The choice that leads to this setting, with the cores and the limit of `flags`.
TargetChoice choice_of(const Setting& setting, TargetChoice flags);

// Throws InputError if the device has fewer cores than the setting's threads, or lacks its instructions.
void require_runnable(const Setting& setting);

// Throws InputError if a task has a precision that the setting's target or device lacks.
void require_precision(const std::vector<ListedTask>& tasks, const Setting& setting);

Target target_of(const Setting& setting);

}  // namespace hone
