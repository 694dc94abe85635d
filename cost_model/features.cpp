#include "cost_model/features.h"

#include <algorithm>

#include "cost_model/prior.h"
#include "schedules/access.h"
#include "schedules/grid.h"
#include "schedules/loops.h"
#include "schedules/prefetch.h"
#include "schedules/space/knobs.h"

namespace hone {
namespace {

// Trees need no scaling, so counts go in as they are; ratios are added where they carry across tasks.
template <typename... Number>
void add(std::vector<float>& values, Number... numbers) {
  (values.push_back(static_cast<float>(numbers)), ...);
}

std::vector<float> task_features(const Program& program, const Target& target) {
  StageForm most;
  for (const auto& [stage, form] : program.structure) {
    most.winograd = std::max(most.winograd, form.winograd);
    most.split = std::max(most.split, form.split);
    most.band_rows = std::max(most.band_rows, form.band_rows);
  }
  const auto share_of_l2 = [&](Storage storage) {
    int64_t bytes = 0;
    for (const Buffer& buffer : program.buffers) bytes += buffer.storage == storage ? buffer.bytes() : 0;
    return static_cast<double>(bytes) / static_cast<double>(target.l2_bytes);
  };
  std::vector<float> values;
  add(values, program.nests.size(), most.winograd, most.split, most.band_rows, target.threads,
      target.isa.vector_registers, share_of_l2(Storage::Caller), share_of_l2(Storage::Scratch),
      share_of_l2(Storage::Band));
  return values;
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
      tiling.matrix, tiling.ahead, weight_stream_of(nest, tiling).value_or(WeightStream()).uses_in_a_row);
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
  add(values, estimate.thrashes, estimate.cold_cycles / serial_cycles,
      traffic.tile_bytes / static_cast<double>(target.l2_bytes),
      traffic.inner_loop_bytes / static_cast<double>(target.l2_bytes), traffic.into_l2_bytes / serial_cycles);
}

}  // namespace

Features features_of(const ScheduledTask& scheduled, const Target& target) {
  constexpr double kLeastShare = 0.02;
  const Program& program = *scheduled.program;
  Features features;
  std::vector<NestEstimate> estimates;
  for (size_t k = 0; k < program.nests.size(); ++k) {
    estimates.push_back(estimate_nest(program, program.nests[k], scheduled.tilings[k], target));
    features.prior_cycles += estimates.back().cycles;
  }
  const double most_cycles = std::ranges::max(estimates, {}, &NestEstimate::cycles).cycles;
  const std::vector<float> of_task = task_features(program, target);
  for (size_t k = 0; k < estimates.size(); ++k) {
    if (estimates[k].cycles < kLeastShare * most_cycles) continue;
    const Nest& nest = program.nests[k];
    std::vector<float> values = of_task;
    add(values, estimates[k].cycles, nest.bands, nest.leads_step, nest.word_parts,
        nest.axis_count() - nest.spatial_count);
    add_tile(values, nest, scheduled.tilings[k]);
    add_accesses(values, nest, scheduled.tilings[k]);
    if (target.isa.gpu.max_group_items > 0) add_grid(values, nest, scheduled.tilings[k], estimates[k]);
    add_estimate(values, estimates[k], target);
    features.nests.push_back({estimates[k].cycles, std::move(values)});
  }
  return features;
}

}  // namespace hone
