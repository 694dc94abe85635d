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

struct CoreChoice {
  std::optional<int> threads;
  std::string cores;  // "big" (all but the slowest cluster), "little" (that one), or a list such as "0,4-7".
};

// The cores that may be used, the fastest first. By default they are the fastest cluster's, and as many more
// clusters' as the threads need. A core's further hardware threads come last in its cluster. Throws
// InputError.
std::vector<int> choose_cores(const DeviceReport& report, const CoreChoice& choice);

// A device as the log knows it when these of its cores are used. It has no name yet.
Device device_from(const DeviceReport& report, const CoreChoice& choice);

// The device to compile for when none is at hand or in a log: the board, or without one any with that CPU.
Device device_described_by(const Isa& cpu, const KnownBoard* board);

// Whether a logged device may be that board. An emulated one stands in for any.
bool may_be(const Device& device, const KnownBoard& board);

// Starts a runner's threads, each on a core of its own among those that `cores` names.
void pin_threads(RunnerClient& runner, const std::string& cores, int threads);

// What keeps two devices from sharing trials; empty if nothing does.
std::string difference_between(const Device& a, const Device& b);

// Throws InputError if the device has fewer cores than the setting's threads, or lacks its instructions.
void require_runnable(const Setting& setting);

// Throws InputError if a task has a precision that the setting's device lacks.
void require_precision(const std::vector<ListedTask>& tasks, const Setting& setting);

Target target_of(const Setting& setting);

}  // namespace hone
