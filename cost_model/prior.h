// An analytic model of a core, from its CoreProfile. It orders schedules well enough to
// pick a default and to start a search; its cycles are no prediction of a real time.
#pragma once

#include "cost_model/traffic.h"
#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// The terms of one nest's estimate, which also serve the learned model as features.
struct NestEstimate {
  double loads_per_pass = 0;  // In one pass of the unrolled reduction.
  double ops_per_pass = 0;    // Arithmetic instructions, likewise.
  double passes = 1;          // In a tile.
  bool thrashes = false;      // Whether a tile's rows evict each other from the L1.
  double spilled_registers = 0;
  double border_share = 0;  // The fraction of the tiles that test guards.
  double parts = 1;         // That threads can share.
  double speedup = 1;       // Over one thread or core.
  Traffic traffic;
  // On a GPU.
  double lines_per_load = 0;  // That a warp touches; 1 if its loads coalesce fully.
  double registers = 0;
  double occupancy = 0;  // The share of the items that could be resident which are.

  // The next five are totals before `speedup`. They overlap, so `cycles`, the estimate, is not their sum.
  double reduction_cycles = 0;
  double epilogue_cycles = 0;
  double cache_cycles = 0;
  double memory_cycles = 0;
  double cold_cycles = 0;
  double cycles = 0;
};

// Estimates all bands of one of the program's nests, by the model that suits Isa::execution.
NestEstimate estimate_nest(const Program& program, const Nest& nest, const Tiling& tiling,
                           const Target& target);

// The estimate's cycles alone, as the NestCost that a Space takes.
double prior_cycles(const Program& program, const Nest& nest, const Tiling& tiling, const Target& target);

}  // namespace hone
