// Tries a delegate's options on a board.
#pragma once

#include "backends/npu/board_contest.h"
#include "requests/limits.h"

namespace hone {

// Every combination of KEY=VALUE flags, where a repeated key gives alternatives. Throws InputError.
std::vector<DelegateOptions> delegate_candidates(const std::vector<std::string>& flags);

DelegateRecord delegate_record_in(const FinalRound& round);

// The first options and the logged winners are tried whatever the limits; then those that the log lacks.
// `log` may be null. Throws InputError if the delegate takes nothing, and Failure if no options work.
DelegateReport tune_delegate(const Board& board, const NpuModel& model,
                             const std::vector<DelegateOptions>& candidates, Log* log, const Setting& setting,
                             const Limits& limits);

}  // namespace hone
