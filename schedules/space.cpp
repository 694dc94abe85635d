#include "schedules/space.h"

#include <algorithm>
#include <utility>

#include "schedules/loops.h"
#include "schedules/lower.h"
#include "schedules/tiling_search.h"

namespace hone {
namespace {

constexpr size_t kMaxLoweredKept = 512;
// The default looks at this many tilings' worth of other structures, so that its cost is bounded for any
// task.
constexpr size_t kMaxNestsTiledForDefault = 96;
constexpr size_t kMaxDotFormsForDefault = 6;
constexpr size_t kOneMutationInStructure = 12;
constexpr size_t kMaxChangesInSample = 3;
constexpr size_t kFineness = 1U << 20U;
// Varying a nest with less of the work than this would only spend trials on kernels that are as good as
// equal.
constexpr double kNegligibleShare = 1e-3;

double iterations_of(const Nest& nest) {
  auto count = static_cast<double>(nest.bands);
  for (const Axis& each : nest.axes) count *= static_cast<double>(each.extent);
  return count;
}

bool has_same_loops(const Nest& a, const Nest& b) {
  return a.stage == b.stage && a.spatial_count == b.spatial_count && a.leads_step == b.leads_step &&
         a.summary.periods == b.summary.periods && a.summary.accesses.size() == b.summary.accesses.size() &&
         std::ranges::equal(a.axes, b.axes, {}, &Axis::extent, &Axis::extent);
}

}  // namespace

Space::Space(Task task, Target target, NestCost cost)
    : task_(std::move(task)), target_(target), cost_(std::move(cost)) {}

Space::Lowered& Space::lowered(const Structure& wishes) {
  if (const auto known = lowered_.find(wishes); known != lowered_.end()) return known->second;
  auto program = std::make_shared<const Program>(lower(task_, wishes));
  if (lowered_.size() >= kMaxLoweredKept) lowered_.clear();
  const Lowered& realised = lowered_.try_emplace(program->structure, Lowered{program}).first->second;
  return lowered_.try_emplace(wishes, realised).first->second;
}

ScheduledTask Space::cheapest_with(const Structure& wishes) {
  const Structure realised = lowered(wishes).program->structure;
  Lowered& entry = lowered(realised);
  const Program& program = *entry.program;
  for (size_t k = entry.cheapest.size(); k < program.nests.size(); ++k) {
    const Nest& nest = program.nests[k];
    entry.cheapest.push_back(cheapest_tiling(
        nest, target_, [&](const Tiling& tiling) { return cost_(program, nest, tiling, target_); }));
  }
  return {entry.program, entry.cheapest};
}

const StructureChanges& Space::changes_from(const Structure& structure) {
  Lowered& entry = lowered(structure);
  if (!entry.changes) entry.changes = changes_of(task_, *entry.program, target_);
  return *entry.changes;
}

Structure Space::changed_at_random(const Structure& structure, Rng& rng) {
  const StructureChanges& changes = changes_from(structure);
  std::vector kinds{&changes.placements, &changes.placements, &changes.splits, &changes.winograd,
                    &changes.dots};
  std::erase_if(kinds, [](const std::vector<Structure>* kind) { return kind->empty(); });
  const std::vector<Structure>& kind = *kinds[random_below(kinds.size(), rng)];
  return kind[random_below(kind.size(), rng)];
}

double Space::total_cost(const ScheduledTask& scheduled) const {
  double total = 0;
  for (size_t k = 0; k < scheduled.tilings.size(); ++k) {
    total += cost_(*scheduled.program, scheduled.program->nests[k], scheduled.tilings[k], target_);
  }
  return total;
}

ScheduledTask Space::default_schedule() {
  const std::vector<Structure> dots = changes_from({}).dots;
  ScheduledTask best = cheapest_near(dots.empty() ? Structure() : dots[0]);
  for (size_t k = 1; k < std::min(dots.size(), kMaxDotFormsForDefault); ++k) {
    if (ScheduledTask other = cheapest_near(dots[k]); total_cost(other) < total_cost(best))
      best = std::move(other);
  }
  return best;
}

ScheduledTask Space::cheapest_near(const Structure& start) {
  ScheduledTask best = cheapest_with(start);
  const StructureChanges changes = changes_from(best.program->structure);
  size_t nests_tiled = 0;
  for (const std::vector<Structure>* kind : {&changes.splits, &changes.placements}) {
    for (const Structure& wishes : *kind) {
      if (nests_tiled > kMaxNestsTiledForDefault) return best;
      ScheduledTask other = cheapest_with(wishes);
      nests_tiled += other.tilings.size();
      if (total_cost(other) < total_cost(best)) best = std::move(other);
    }
  }
  return best;
}

ScheduledTask Space::plain_schedule() const {
  Structure unmerged = lower(task_, {}).structure;
  for (auto& [stage, form] : unmerged) form.merge = false;
  ScheduledTask plain{std::make_shared<const Program>(lower(task_, unmerged))};
  for (const Nest& nest : plain.program->nests) plain.tilings.push_back(plain_tiling(nest, target_.isa));
  return plain;
}

ScheduledTask Space::naive_schedule() const {
  ScheduledTask naive = plain_schedule();
  std::ranges::transform(naive.program->nests, naive.tilings.begin(), scalar_tiling);
  return naive;
}

ScheduledTask Space::apply(const Schedule& schedule) {
  return apply_schedule(lowered(schedule.structure).program, schedule, target_.isa);
}

ScheduledTask Space::sample(Rng& rng) {
  const std::vector<Structure> dots = changes_from({}).dots;
  ScheduledTask sampled{lowered(dots.empty() ? Structure() : dots[random_below(dots.size(), rng)]).program};
  for (size_t left = random_below(kMaxChangesInSample + 1, rng); left > 0; --left) {
    sampled.program = lowered(changed_at_random(sampled.program->structure, rng)).program;
  }
  const std::vector<Nest>& nests = sampled.program->nests;
  const double most = iterations_of(*std::ranges::max_element(nests, {}, iterations_of));
  for (const Nest& nest : nests) {
    const bool matters = iterations_of(nest) >= kNegligibleShare * most;
    sampled.tilings.push_back(matters ? random_tiling(nest, target_, rng) : plain_tiling(nest, target_.isa));
  }
  return sampled;
}

ScheduledTask Space::mutate(const ScheduledTask& parent, Rng& rng) {
  const std::vector<Nest>& nests = parent.program->nests;
  if (random_below(kOneMutationInStructure, rng) == 0) {
    ScheduledTask child = cheapest_with(changed_at_random(parent.program->structure, rng));
    for (size_t k = 0; k < child.tilings.size(); ++k) {
      const auto same = std::ranges::find_if(
          nests, [&](const Nest& old) { return has_same_loops(old, child.program->nests[k]); });
      if (same != nests.end()) child.tilings[k] = parent.tilings[same - nests.begin()];
    }
    return child;
  }
  // A nest is drawn by its share of the cost, which is about what it has to gain.
  size_t chosen = 0;
  double left = total_cost(parent) * static_cast<double>(random_below(kFineness, rng)) / kFineness;
  while (chosen + 1 < nests.size() &&
         (left -= cost_(*parent.program, nests[chosen], parent.tilings[chosen], target_)) > 0)
    ++chosen;
  ScheduledTask child = parent;
  child.tilings[chosen] = mutated_tiling(nests[chosen], parent.tilings[chosen], target_, rng);
  return child;
}

}  // namespace hone
