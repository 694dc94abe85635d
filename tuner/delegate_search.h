// Tries a delegate's options on a board.
#pragma once

#include "tuner/board_contest.h"
#include "tuner/search/limits.h"

namespace hone {

// Every combination of KEY=VALUE flags, where a repeated key gives alternatives. Throws InputError.
std::vector<DelegateOptions> delegate_candidates(const std::vector<std::string>& flags);

// What a log keeps of the best.
struct DelegateRecord {
  DelegateOptions options;
  std::vector<int> part_of_operator;
  double ms = 0;
  double first_run_ms = 0;
  double cpu_ms = 0;  // Of the interpreter without the delegate.
};

DelegateRecord delegate_record_in(const FinalRound& round);

struct DelegateReport {
  DelegateRecord best;
  double default_ms = 0;  // Of the first options that worked.
  std::vector<Trial> trials;
};

// The first options and the logged winners are tried whatever the limits; then those that the log lacks.
// `log` may be null. Throws InputError if the delegate takes nothing, and Failure if no options work.
DelegateReport tune_delegate(const Board& board, const NpuModel& model,
                             const std::vector<DelegateOptions>& candidates, Log* log, const Setting& setting,
                             const Limits& limits);

}  // namespace hone
