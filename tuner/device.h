#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/records.h"
#include "ir/target.h"

namespace hone {

// The commands that start Hone's other processes.
struct Programs {
  std::vector<std::string> runner;
  std::vector<std::string> worker;
};

// What --target and --threads ask for. Empty means the device's best.
struct TargetChoice {
  std::optional<Isa> isa;
  std::optional<int> threads;
};

// Asks a runner. The device has no name yet.
Device probe_device(const Programs& programs);

Setting setting_for(const Device& device, const TargetChoice& choice);

// Throws InputError if the device has fewer cores than the setting's threads, or lacks its instructions.
void require_runnable(const Setting& setting);

Target target_of(const Setting& setting);

}  // namespace hone
