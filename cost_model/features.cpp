#include "cost_model/features.h"

#include <algorithm>

#include "cost_model/prior.h"
#include "schedules/access.h"
#include "schedules/grid.h"
#include "schedules/loops.h"
#include "schedules/space/knobs.h"

namespace hone {
namespace {

// Trees need no scaling, so counts go in as they are; ratios are added where they carry across tasks.
template <typename... Number>
void add(std::vector<float>& values, Number... numbers) {
  (values.push_back(static_cast<float>(numbers)), ...);
}

void add_tile(std::vector<float>& values, const Nest& nest, const Tiling& tiling) {
  const TileSize size = tile_size(nest, tiling);
  const int along = tiling.vector_axis;
  const int64_t vectors = along < 0 ? 0 : copies_along(tiling, along);
  add(values, tiling.lanes, vectors, size.results, size.accumulators, size.steps,
      size.accumulators / std::max<int64_t>(vectors, 1), along >= nest.spatial_count,
      nest.spatial_count - along, code_size(nest, tiling));
  add(values, along < 0 ? 0 : nest.axes[along].extent, along < 0 ? 0 : nest.axes[along].extent % tiling.lanes,
      along < 0 ? 0 : loops_of(nest, tiling, along).tiles);

  // Axes are counted from the innermost, so that equal numbers play similar parts in different tasks.
  for (int back = 1; back <= 3; ++back) {
    const int k = nest.spatial_count - back;
    const AxisLoops loops = k < 0 ? AxisLoops() : loops_of(nest, tiling, k);
    add(values, loops.tile, loops.tiles_per_block, loops.blocks, loops.leftover,
        std::ranges::find(tiling.order, k) - tiling.order.end());
  }
  int64_t passes = 1;
  for (int k = nest.spatial_count; k < nest.axis_count(); ++k) passes *= loops_of(nest, tiling, k).tiles;
  add(values, passes, passes * size.steps, tiling.shift, tiling.pack, tiling.parallel, tiling.prefetch,
      tiling.matrix);
}

void add_accesses(std::vector<float>& values, const Nest& nest, const Tiling& tiling) {
  const auto count = [&](LanePattern pattern) {
    return std::ranges::count(nest.summary.accesses, pattern,
                              [&](const Access& access) { return lane_pattern(access, tiling); });
  };
  const Access& store = nest.summary.accesses.back();
  const Footprint written = footprint_of(store, tiling.tile);
  add(values, count(LanePattern::Broadcast), count(LanePattern::Dense), count(LanePattern::Strided),
      count(LanePattern::Gather), nest.summary.term_ops, nest.summary.value_ops,
      written.contiguous_elements() * store.element_bytes, written.elements() / written.contiguous_elements(),
      tiling.prefetch * written.elements() * store.element_bytes);
}

void add_grid(std::vector<float>& values, const Nest& nest, const Tiling& tiling,
              const NestEstimate& estimate) {
  const Grid grid = grid_of(nest, tiling);
  for (int dim = 0; dim < kGridDims; ++dim) add(values, grid.group.at(dim), grid.items.at(dim));
  add(values, element_count(tiling.group), tiling.local, tiling.image, tiling.data_image, tiling.share,
      estimate.lines_per_load, estimate.registers, estimate.occupancy);
}

// The prior's terms go in mostly as ratios, such as shares of the time, which mean the same in any task.
void add_estimate(std::vector<float>& values, const NestEstimate& estimate, const Target& target) {
  const Traffic& traffic = estimate.traffic;
  const double serial_cycles = estimate.cycles * estimate.speedup;
  add(values, estimate.loads_per_pass / std::max(estimate.ops_per_pass, 1.0), estimate.ops_per_pass,
      estimate.spilled_registers, estimate.border_share, estimate.parts, estimate.speedup,
      estimate.reduction_cycles / serial_cycles, estimate.epilogue_cycles / serial_cycles,
      estimate.cache_cycles / serial_cycles, estimate.memory_cycles / serial_cycles);
  add(values, traffic.tile_bytes / static_cast<double>(target.l1_bytes),
      traffic.inner_loop_bytes / static_cast<double>(target.l1_bytes),
      traffic.into_l1_bytes / std::max(traffic.into_l2_bytes, 1.0), traffic.stream_bytes, traffic.streams);
}

}  // namespace

Features features_of(const ScheduledTask& scheduled, const Target& target) {
  const Program& program = *scheduled.program;
  Features features;
  std::vector<NestEstimate> estimates;
  for (size_t k = 0; k < program.nests.size(); ++k) {
    estimates.push_back(estimate_nest(program, program.nests[k], scheduled.tilings[k], target));
    features.prior_cycles += estimates.back().cycles;
  }
  int winograd = 0;
  int split = 0;
  int64_t band_rows = 0;
  for (const auto& [stage, form] : program.structure) {
    winograd = std::max(winograd, form.winograd);
    split = std::max(split, form.split);
    band_rows = std::max(band_rows, form.band_rows);
  }
  int64_t caller_bytes = 0;
  for (const Buffer& buffer : program.buffers)
    caller_bytes += buffer.storage == Storage::Caller ? buffer.bytes() : 0;
  add(features.values, features.prior_cycles, caller_bytes, program.nests.size(),
      std::ranges::max_element(program.nests, {}, &Nest::word_parts)->word_parts, winograd, split, band_rows,
      target.threads);

  // The costliest nest is described in full, the next in brief.
  const size_t main = std::ranges::max_element(estimates, {}, &NestEstimate::cycles) - estimates.begin();
  add(features.values, estimates[main].cycles / features.prior_cycles);
  add_tile(features.values, program.nests[main], scheduled.tilings[main]);
  add_accesses(features.values, program.nests[main], scheduled.tilings[main]);
  if (target.isa.gpu.max_group_items > 0)
    add_grid(features.values, program.nests[main], scheduled.tilings[main], estimates[main]);
  add_estimate(features.values, estimates[main], target);
  estimates[main].cycles = 0;
  const size_t next = std::ranges::max_element(estimates, {}, &NestEstimate::cycles) - estimates.begin();
  const Tiling other = next == main ? Tiling() : scheduled.tilings[next];
  add(features.values, estimates[next].cycles / features.prior_cycles, other.lanes, element_count(other.tile),
      other.parallel, other.prefetch);
  return features;
}

}  // namespace hone
