// Searches Vela's options for one model.
#pragma once

#include "backends/ethos/records.h"
#include "backends/npu/board_contest.h"
#include "requests/limits.h"

namespace hone {

struct EthosChoice {
  VelaOptions options;
  VelaResult result;
  bool is_tuned = false;
};

// Compiles with the record's best options that fit, but never does worse than Vela's defaults under the same
// limit. A limit of 0 is the record's, or else what the defaults use. Throws InputError if nothing fits.
EthosChoice choose_for_ethos(const Vela& vela, const std::optional<FinalRound>& record, bool is_measured,
                             int64_t sram_limit_bytes);

struct EthosBoard {
  Board board;
  Device device;
  DelegateOptions options;
};

// Vela's estimates are always logged. With a board, each distinct result that fits is also measured, and
// those times decide. Throws InputError if nothing fits, and Failure if nothing runs right on the board.
EthosReport tune_for_ethos(const Vela& vela, const NpuModel& model, Log& log, int64_t sram_limit_bytes,
                           const std::optional<EthosBoard>& board, const Limits& limits);

}  // namespace hone
