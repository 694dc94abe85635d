// Software prefetching: which addresses a tile requests on behalf of the tile that is Tiling::prefetch ahead.
#pragma once

#include <optional>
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

// A model's weights come from memory in every run. The tiles that share one panel of them wait for it only
// the first time, and then all at once. With Tiling::ahead they request the next panel instead, a little in
// each pass of the reduction; the last requests the start of the next layer's, which follow in memory.
struct WeightStream {
  const Access* access = nullptr;  // The largest operand of the reduction that is packed.
  int64_t bytes = 0;
  int64_t panel_bytes = 0;
  int64_t uses_in_a_row = 1;  // The tiles that read a panel before any reads another.
};

// Nothing if there are too few weights to matter.
std::optional<WeightStream> weight_stream_of(const Nest& nest, const Tiling& tiling);

// Those of one pass of the innermost loop.
std::vector<Prefetch> requests_ahead(const PlannedNest& planned, const std::vector<Buffer>& buffers);

}  // namespace hone
