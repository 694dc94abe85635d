// How Vela's results are kept in a log.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/ethos/vela.h"
#include "backends/npu/records.h"
#include "db/log.h"
#include "requests/npu.h"

namespace hone {

// Estimates have a device of their own, so they never mix with a board's times.
Device vela_as_device();

// Tells one description of a board from another, as a setting's accelerator.
std::string describe_system(const Vela& vela);

std::string details_of(const EthosPoint& point, const Vela& vela);

// Nothing for a failure, or if another version of Vela made it.
std::optional<EthosPoint> point_of(const Trial& trial, const Vela& vela);

// Those that no other beats in both time and SRAM, by rising SRAM.
std::vector<EthosPoint> front_of(std::vector<EthosPoint> points);

// A final round keeps the front, so that a best-only export serves any budget.
std::string details_of(const std::vector<EthosPoint>& front, int64_t sram_limit_bytes, const Vela& vela);
std::vector<EthosPoint> front_in(const FinalRound& round);
int64_t sram_limit_in(const FinalRound& round);

}  // namespace hone
