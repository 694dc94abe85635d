// All that the code generator needs to know of a scheduled task: which nests run when, and where buffers lie.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// In the expressions of a tile, axis k is the position inside the tile and this is the number of the tile.
constexpr int counter_of(int axis_number) {
  return kBandAxis + 1 + axis_number;
}
constexpr int kTileAxisCount = counter_of(kBandAxis);

struct TileBody {
  Expr term;
  Expr value;
};

// Before its tiles, a work group fills the buffer `to` from `from`.
struct Staging {
  int from = 0;
  Expr offset;  // Over counters.
  int to = 0;
};

struct PlannedNest {
  Nest nest;
  Tiling tiling;
  Expr offset;
  TileBody general;   // Right for every tile.
  TileBody interior;  // Right where `is_interior` holds, which depends on counters alone.
  Expr is_interior = boolean(false);
  Isa isa;
  bool sums_in_half = false;
  std::optional<Staging> staging;
};

struct MemoryNeeds {
  int64_t packed_bytes = 0;
  int64_t shared_scratch_bytes = 0;
  int64_t thread_scratch_bytes = 0;  // For each thread, after the shared part.
};

struct KernelPlan {
  std::vector<Buffer> buffers;
  int caller_buffers = 0;
  std::vector<PlannedNest> pack;
  std::vector<PlannedNest> run;
  MemoryNeeds memory;
  Isa isa;
};

KernelPlan plan_kernel(const ScheduledTask& scheduled, const Isa& isa);

// For each buffer, whether a nest that runs in every call reads it.
std::vector<bool> buffers_read_by_run(const KernelPlan& plan);

}  // namespace hone
