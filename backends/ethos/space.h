// Which of Vela's options are worth trying, the most promising first.
#pragma once

#include <vector>

#include "backends/ethos/vela.h"

namespace hone {

// Vela's defaults, told of the limit and not; then what takes the least SRAM in each memory mode.
std::vector<VelaOptions> opening_options(const Vela& vela, int64_t sram_limit_bytes);

// Arena sizes in each memory mode, ever closer together. Vela's schedules change in jumps with the size, and
// a smaller one is often faster.
std::vector<VelaOptions> further_options(const Vela& vela, int64_t sram_limit_bytes);

// Its neighbours in size, and the other allocator that reuses memory.
std::vector<VelaOptions> options_near(const VelaOptions& best, int64_t sram_bytes);

}  // namespace hone
