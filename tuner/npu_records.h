// How results on NPUs are kept in a log.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/log.h"
#include "npu/vela.h"

namespace hone {

// Its key hashes the whole file, since a vendor's compiler looks at the weights too.
Subject subject_of_file(const NpuModel& model);

// Estimates have a device of their own, so they never mix with a board's times.
Device vela_as_device();

// Tells one description of a board from another, as a setting's accelerator.
std::string describe_system(const Vela& vela);

// A choice of Vela's options, and what came of it.
struct EthosPoint {
  std::string options;
  int64_t cycles = 0;
  int64_t sram_bytes = 0;
  int64_t cpu_operators = 0;
  double ms = 0;  // Estimated or measured, as its setting says.
};

std::string details_of(const EthosPoint& point, const Vela& vela);

// Nothing for a failure, or if another version of Vela made it.
std::optional<EthosPoint> point_of(const Trial& trial, const Vela& vela);

// Those that no other beats in both time and SRAM, by rising SRAM.
std::vector<EthosPoint> front_of(std::vector<EthosPoint> points);

// A final round keeps the front, so that a best-only export serves any budget.
std::string details_of(const std::vector<EthosPoint>& front, int64_t sram_limit_bytes, const Vela& vela);
std::vector<EthosPoint> front_in(const FinalRound& round);
int64_t sram_limit_in(const FinalRound& round);

// The settings that `fits` accepts and that have a sound record of the model: one that has not failed on the
// board since it won. A board's replace the estimates for the same target.
std::vector<Setting> npu_settings(const Log& log, const Subject& subject,
                                  const std::function<bool(const Setting&)>& fits);

// What won on any device for this target, the setting's own first.
std::vector<FinalRound> npu_winners(const Log& log, const Subject& subject, const Setting& setting);

}  // namespace hone
