#include "schedules/space/structures.h"

#include <fmt/core.h>

#include <algorithm>

#include "schedules/rewrites/dots.h"
#include "schedules/rewrites/operand_copies.h"
#include "schedules/rewrites/tables.h"
#include "schedules/rewrites/winograd.h"

namespace hone {
namespace {

constexpr int64_t kMaxBandRows = 32;
constexpr int64_t kLeastStepsInPart = 64;
constexpr int64_t kFewOutputsPerThread = 256;
constexpr int64_t kFewOutputsOnGpu = 16384;
constexpr int64_t kLongReduction = 1024;

// Inlined arithmetic is rarely better stored; inlined padding and reductions can be.
bool is_worth_storing(const Tensor& stage) {
  const auto pads = [](const Expr& choice) { return !choice.arg(0).reads_data(); };
  return stage.reduce != Reduce::None || std::ranges::any_of(find_all(stage.body, Op::Select), pads);
}

bool is_read_by_reduction(const Task& task, int tensor) {
  return std::ranges::any_of(task.tensors, [&](const Tensor& reader) {
    return reader.reduce != Reduce::None &&
           std::ranges::count(find_all(reader.body, Op::Read), tensor, &Expr::id) > 0;
  });
}

// Whether the tensor could be a table, and no reader a longer one.
bool ends_table(const Task& task, int tensor) {
  return could_tabulate(task, task.tensors[tensor]) &&
         std::ranges::none_of(task.tensors, [&](const Tensor& reader) {
           return std::ranges::count(find_all(reader.body, Op::Read), tensor, &Expr::id) > 0 &&
                  could_tabulate(task, reader);
         });
}

// Bands every stored temporary that can be, under this leader. There is one request for each height of band
// that divides the leader's rows.
void add_bands(const Nest& leader, const Program& program, const Structure& base,
               std::vector<Structure>& changes) {
  if (!leader.leads_step || leader.spatial_count == 0 || base.at(leader.stage).placement != Placement::Stored)
    return;
  for (int64_t rows = 1; rows <= kMaxBandRows; ++rows) {
    if (leader.rows % rows != 0 || rows >= leader.rows) continue;
    Structure requested = base;
    for (auto& [stage, form] : requested) {
      if (stage != leader.stage && form.placement == Placement::Stored && form.band_rows == 0)
        form.placement = Placement::Banded;
    }
    requested[leader.stage].band_rows = rows;
    if (requested != program.structure) changes.push_back(std::move(requested));
  }
}

// A new algorithm brings new stages and changes what is worth inlining, so all placements start afresh.
Structure with_algorithm(const Structure& base, const std::string& stage, StageForm algorithm) {
  Structure requested;
  for (const auto& [key, form] : base) {
    if (form.has_algorithm()) requested[key] = form;
  }
  algorithm.placement = Placement::Inline;
  algorithm.merge = true;
  requested[stage] = algorithm;
  for (const auto& [key, form] : Structure(requested)) {
    if (form.copies_operand)
      requested[key + "_operand"] = {.merge = true};  // By rule, a copy would be inlined.
  }
  return requested;
}

// Offers each algorithm that fits the stage, other than the present one. A tile or a split of 0 is the way
// back to the direct sum.
void add_algorithms(const Task& task, const Tensor& stage, const std::string& key, const Structure& base,
                    const Target& target, StructureChanges& changes) {
  if (fits_winograd(task, stage)) {
    const auto offer = [&](int tile) {
      if (tile != base.at(key).winograd)
        changes.winograd.push_back(with_algorithm(base, key, {.winograd = tile}));
    };
    offer(0);
    std::ranges::for_each(kWinogradTiles, offer);
  }
  for (const DotForm form : dot_forms_for(task, stage, target.isa)) {
    if (form != base.at(key).dot) changes.dots.push_back(with_algorithm(base, key, {.dot = form}));
  }
  if (could_copy_operand(task, stage))
    changes.copies.push_back(with_algorithm(base, key, {.copies_operand = !base.at(key).copies_operand}));

  // A split is offered where there are too few outputs to occupy the processor, or the reduction is long.
  const int64_t outputs = element_count(stage.shape);
  const int64_t steps = stage.iterations() / outputs;
  const bool is_gpu = target.isa.execution == Execution::Warps;
  const int64_t few_outputs = is_gpu ? kFewOutputsOnGpu : kFewOutputsPerThread * (target.threads - 1);
  if (outputs >= few_outputs && steps < kLongReduction) return;
  for (const int parts : is_gpu ? std::vector{0, 2, 4, 16, 64} : std::vector{0, 2, 4, 8}) {
    if (parts != base.at(key).split && steps >= parts * kLeastStepsInPart)
      changes.splits.push_back(with_algorithm(base, key, {.split = parts}));
  }
}

}  // namespace

StructureChanges changes_of(const Task& task, const Program& program, const Target& target) {
  const Structure& base = program.structure;
  StructureChanges changes;
  const auto placed = [&](const std::string& stage, Placement placement) {
    Structure requested = base;
    requested[stage].placement = placement;
    requested[stage].merge = placement != Placement::Inline;
    return requested;
  };

  const std::vector<int> stages = task.stages();
  for (size_t number = 0; number < stages.size(); ++number) {
    const std::string key = fmt::format("s{}", number);
    const Tensor& stage = task.tensors[stages[number]];
    if (!base.contains(key)) continue;
    if (stage.reduce != Reduce::None) add_algorithms(task, stage, key, base, target, changes);
    if (ends_table(task, stages[number]))
      changes.tables.push_back(with_algorithm(base, key, {.table = !base.at(key).table}));
    const bool feeds_reduction = is_read_by_reduction(task, stages[number]) && stage.body.op() != Op::Read;
    if (base.at(key).placement == Placement::Inline && (is_worth_storing(stage) || feeds_reduction)) {
      changes.placements.push_back(placed(key, Placement::Stored));
      for (const Nest& leader : program.nests) {
        if (stage.reduce == Reduce::None)
          add_bands(leader, program, placed(key, Placement::Stored), changes.placements);
      }
    }
  }
  for (const Nest& nest : program.nests) {
    changes.placements.push_back(base);
    changes.placements.back()[nest.stage].merge = !base.at(nest.stage).merge;
    if (program.buffers[nest.buffer].storage == Storage::Caller) continue;
    changes.placements.push_back(placed(nest.stage, Placement::Inline));
    changes.placements.push_back(placed(nest.stage, nest.leads_step ? Placement::Banded : Placement::Stored));
  }
  for (const auto& [stage, form] : base) {
    if (stage.ends_with("_data") && form.placement == Placement::Inline)
      changes.placements.push_back(placed(stage, Placement::Stored));
  }
  for (const Nest& leader : program.nests) {
    if (program.nests.size() > 1 && target.isa.arch->streams_bands)
      add_bands(leader, program, base,
                &leader == &program.nests.back() ? changes.streams : changes.placements);
  }
  std::erase_if(changes.placements, [&](const Structure& requested) {
    return target.isa.arch->launches_grids &&
           std::ranges::any_of(requested, [](const auto& stage) { return stage.second.band_rows > 0; });
  });
  return changes;
}

}  // namespace hone
