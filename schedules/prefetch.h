// Software prefetching: which addresses a tile requests on behalf of the tile that is Tiling::prefetch ahead.
#pragma once

#include <vector>

#include "schedules/plan.h"

namespace hone {

struct Prefetch {
  int buffer;
  Expr offset;  // Over the tile's counters. It may lie outside the buffer, which a prefetch does not mind.
};

// What a tile requests of the data that a later tile will stream. A core tracks only a dozen misses at once,
// so a burst of requests would stall it: they are spread over the passes of the reduced axis `paced_by`, and
// this gives those of one pass. With -1, it gives them all.
std::vector<Prefetch> prefetches_of(const PlannedNest& planned, const std::vector<Buffer>& buffers,
                                    int paced_by);

}  // namespace hone
