#include "schedules/space/space.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include "schedules/loops.h"
#include "schedules/lower.h"
#include "schedules/space/tiling_search.h"

namespace hone {
namespace {

constexpr size_t kMaxLoweredKept = 512;
// The default stops trying a kind of change once it has tiled this many nests for it, so that its cost is
// bounded for any task.
constexpr size_t kMaxNestsTiledForDefault = 64;

constexpr size_t kMaxAlgorithmsForDefault = 4;
constexpr size_t kOneMutationInStructure = 12;
constexpr double kLoweringsForEachSample = 1.0 / 32;
constexpr double kLoweringsForEachMutation = 1.0 / 200;
constexpr size_t kMaxChangesInSample = 3;
constexpr size_t kFineness = 1U << 20U;  // The resolution of a random fraction.
// Varying a nest with less of the work than this would only spend trials on kernels that are as good as
// equal.
constexpr double kNegligibleShare = 1e-3;

double iterations_of(const Nest& nest) {
  auto count = static_cast<double>(nest.bands);
  for (const Axis& each : nest.axes) count *= static_cast<double>(each.extent);
  return count;
}

// Those of `changes` that give the first stage which is not yet in `decided` a form, and decides it.
std::vector<Structure> forms_of_next_stage(const std::vector<Structure>& changes,
                                           std::set<std::string>& decided) {
  std::vector<Structure> forms;
  std::string chosen;
  for (const Structure& requested : changes) {
    const auto fresh = std::ranges::find_if(requested, [&](const auto& stage) {
      return stage.second.dot != DotForm::None && !decided.contains(stage.first);
    });
    if (fresh == requested.end() || (!chosen.empty() && fresh->first != chosen)) continue;
    chosen = fresh->first;
    forms.push_back(requested);
  }
  decided.insert(chosen);
  return forms;
}

// Whether a tiling of one nest can be kept for the other.
bool has_same_loops(const Nest& a, const Nest& b) {
  return a.stage == b.stage && a.spatial_count == b.spatial_count && a.leads_step == b.leads_step &&
         a.summary.periods == b.summary.periods && a.summary.accesses.size() == b.summary.accesses.size() &&
         std::ranges::equal(a.axes, b.axes, {}, &Axis::extent, &Axis::extent);
}

int largest_winograd_tile(const Structure& structure) {
  int largest = 0;
  for (const auto& [stage, form] : structure) largest = std::max(largest, form.winograd);
  return largest;
}

}  // namespace

Space::Space(Task task, Target target, NestCost cost)
    : task_(std::move(task)), target_(target), cost_(std::move(cost)) {}

// The reference lasts only until the next call, which may empty the cache.
Space::Lowered& Space::lowered(const Structure& requested) {
  if (const auto known = lowered_.find(requested); known != lowered_.end()) return known->second;
  auto program = std::make_shared<const Program>(lower(task_, requested));
  if (lowered_.size() >= kMaxLoweredKept) lowered_.clear();
  const Lowered& realised = lowered_.try_emplace(program->structure, Lowered{program}).first->second;
  return lowered_.try_emplace(requested, realised).first->second;
}

// Each nest is tiled on its own, since its cost does not depend on the tilings of the others.
ScheduledTask Space::cheapest_with(const Structure& requested) {
  const Structure realised = lowered(requested).program->structure;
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

// A kind is drawn first, so that a long list of placements does not crowd out the few algorithms. Placements
// are listed twice, for twice the chance.
Structure Space::changed_at_random(const Structure& structure, Rng& rng) {
  const StructureChanges& changes = changes_from(structure);
  std::vector kinds{&changes.placements, &changes.placements, &changes.streams, &changes.splits,
                    &changes.winograd,   &changes.dots,       &changes.copies,  &changes.tables};
  std::erase_if(kinds, [](const std::vector<Structure>* kind) { return kind->empty(); });
  const std::vector<Structure>& kind = *kinds[random_below(kinds.size(), rng)];
  const Structure& requested = kind[random_below(kind.size(), rng)];
  if (lowered_.contains(requested)) return requested;
  if (lowerings_allowed_ < 1) return structure;
  --lowerings_allowed_;
  return requested;
}

double Space::total_cost(const ScheduledTask& scheduled) const {
  double total = 0;
  for (size_t k = 0; k < scheduled.tilings.size(); ++k) {
    total += cost_(*scheduled.program, scheduled.program->nests[k], scheduled.tilings[k], target_);
  }
  return total;
}

bool Space::fits(const Program& program) const {
  return task_.sram_bytes == 0 || working_set_bytes(program, target_.threads) <= task_.sram_bytes;
}

bool Space::allows(const Program& program) const {
  constexpr int kWrongOutputsToRuleOut = 2;
  return fits(program) && std::ranges::none_of(wrong_outputs_by_winograd_tile_, [&](const auto& entry) {
           return entry.second >= kWrongOutputsToRuleOut &&
                  entry.first <= largest_winograd_tile(program.structure);
         });
}

void Space::note_wrong_output(const Program& program) {
  if (const int tile = largest_winograd_tile(program.structure); tile > 0)
    ++wrong_outputs_by_winograd_tile_[tile];
}

// A schedule that fits the SRAM beats one that does not; of two that do not, the smaller wins. Then cost
// decides.
bool Space::is_better(const ScheduledTask& a, const ScheduledTask& b) const {
  const auto rank = [&](const ScheduledTask& scheduled) {
    return std::pair(fits(*scheduled.program) ? 0 : working_set_bytes(*scheduled.program, target_.threads),
                     total_cost(scheduled));
  };
  return rank(a) < rank(b);
}

// Tables are taken where they fit. Dot forms are then settled greedily: each stage in turn takes its
// cheapest, given those before it. Then cheapest_near() tries the other changes of structure. If only one
// stage has forms, it does so from each of them, and likewise from the most promising other algorithm.
ScheduledTask Space::default_schedule() {
  Structure start;
  for (const Structure& requested : std::vector(changes_from({}).tables))
    start.insert(requested.begin(), requested.end());
  std::vector<Structure> forms;
  for (std::set<std::string> decided;;) {
    if (!forms.empty())
      start = std::ranges::min(forms, [&](const Structure& a, const Structure& b) {
        return total_cost(cheapest_with(a)) < total_cost(cheapest_with(b));
      });
    std::vector<Structure> next = forms_of_next_stage(changes_from(start).dots, decided);
    if (next.empty()) break;
    forms = std::move(next);
  }
  // With one such stage, a form may only pay once its operand is placed well.
  if (forms.empty() ||
      std::ranges::count_if(start, [](const auto& stage) { return stage.second.dot != DotForm::None; }) > 1)
    forms = {start};
  if (std::optional<Structure> other = promising_algorithm(start)) forms.push_back(*std::move(other));
  ScheduledTask best = cheapest_near(forms[0]);
  for (const Structure& form : std::span(forms).subspan(1)) {
    if (ScheduledTask other = cheapest_near(form); is_better(other, best)) best = std::move(other);
  }
  return best;
}

// Winograd's largest tile rounds too much to be used unverified, and so does any on a GPU or on 16-bit
// floats.
std::optional<Structure> Space::promising_algorithm(const Structure& start) {
  constexpr int kLargestDefaultTile = 4;
  constexpr double kMostDearer = 1.3;  // Its stages have yet to be placed.
  const ScheduledTask direct = cheapest_with(start);
  const StructureChanges changes = changes_from(direct.program->structure);
  std::vector<Structure> algorithms = changes.copies;
  if (task_.precision == Precision::Fp32 && target_.isa.execution == Execution::Threads)
    std::ranges::copy_if(changes.winograd, std::back_inserter(algorithms), [](const Structure& each) {
      return largest_winograd_tile(each) <= kLargestDefaultTile;
    });

  std::optional<Structure> best;
  double least = kMostDearer * total_cost(direct);
  for (const Structure& requested : algorithms | std::views::take(kMaxAlgorithmsForDefault)) {
    if (const double cost = total_cost(cheapest_with(requested)); cost < least)
      std::tie(least, best) = std::pair(cost, requested);
  }
  return best;
}

// The best of `start` and the structures that are one change of placement or one split from it.
ScheduledTask Space::cheapest_near(const Structure& start) {
  ScheduledTask best = cheapest_with(start);
  const StructureChanges changes = changes_from(best.program->structure);
  for (const std::vector<Structure>* kind : {&changes.splits, &changes.streams, &changes.placements}) {
    size_t nests_tiled = 0;
    for (auto requested = kind->begin(); requested != kind->end() && nests_tiled <= kMaxNestsTiledForDefault;
         ++requested) {
      ScheduledTask other = cheapest_with(*requested);
      nests_tiled += other.tilings.size();
      if (is_better(other, best)) best = std::move(other);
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
  lowerings_allowed_ += kLoweringsForEachSample;
  const std::vector<Structure> dots = changes_from({}).dots;
  ScheduledTask sampled{lowered(dots.empty() ? Structure() : dots[random_below(dots.size(), rng)]).program};
  for (size_t left = random_below(kMaxChangesInSample + 1, rng); left > 0; --left) {
    sampled.program = lowered(changed_at_random(sampled.program->structure, rng)).program;
  }
  const std::vector<Nest>& nests = sampled.program->nests;
  const double most = iterations_of(main_nest(*sampled.program));
  for (const Nest& nest : nests) {
    const bool matters = iterations_of(nest) >= kNegligibleShare * most;
    sampled.tilings.push_back(matters ? random_tiling(nest, target_, rng) : plain_tiling(nest, target_.isa));
  }
  return sampled;
}

// After a change of structure, a nest whose loops are unchanged keeps the parent's tiling, and a new one
// starts from its cheapest. So the child differs from its parent in little but that change.
ScheduledTask Space::mutate(const ScheduledTask& parent, Rng& rng) {
  const std::vector<Nest>& nests = parent.program->nests;
  lowerings_allowed_ += kLoweringsForEachMutation;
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

std::vector<ScheduledTask> Space::neighbours(const ScheduledTask& parent) const {
  const std::vector<Nest>& nests = parent.program->nests;
  const size_t costliest = std::ranges::max(std::views::iota(size_t{0}, nests.size()), {}, [&](size_t k) {
    return cost_(*parent.program, nests[k], parent.tilings[k], target_);
  });
  std::vector<ScheduledTask> all;
  for (Tiling& tiling : neighbouring_tilings(nests[costliest], parent.tilings[costliest], target_))
    all.emplace_back(parent).tilings[costliest] = std::move(tiling);
  return all;
}

// The other's structure is taken over only if it names all of this task's stages.
ScheduledTask Space::adapted(const ScheduledTask& other) {
  const Structure& requested = other.program->structure;
  const Structure own = lowered({}).program->structure;
  const bool has_same_stages =
      std::ranges::all_of(own, [&](const auto& stage) { return requested.contains(stage.first); });
  const std::vector<Structure> dots = changes_from({}).dots;
  ScheduledTask result = cheapest_with(has_same_stages ? requested : (dots.empty() ? own : dots.back()));
  for (size_t k = 0; k < result.tilings.size(); ++k) {
    const Nest& nest = result.program->nests[k];
    const auto likest = std::ranges::min_element(
        other.program->nests, {}, [&](const Nest& each) { return distance_between(nest, each); });
    if (std::isinf(distance_between(nest, *likest))) continue;
    result.tilings[k] = nearest_tiling(nest, other.tilings[likest - other.program->nests.begin()], target_)
                            .value_or(result.tilings[k]);
  }
  return result;
}

double distance_between(const Nest& a, const Nest& b) {
  if (a.axes.size() != b.axes.size() || a.spatial_count != b.spatial_count || a.reduce != b.reduce ||
      a.word_parts != b.word_parts)
    return INFINITY;
  double distance = a.summary.accesses.size() == b.summary.accesses.size() ? 0 : 0.5;
  // Inner axes decide the tile, and outer ones only how often it runs.
  for (int k = 0; k < a.axis_count(); ++k)
    distance +=
        (k + 1 < a.spatial_count ? 0.25 : 1) *
        std::abs(std::log2(static_cast<double>(a.axes[k].extent) / static_cast<double>(b.axes[k].extent)));
  return distance;
}

const Nest& main_nest(const Program& program) {
  return *std::ranges::max_element(program.nests, {}, iterations_of);
}

}  // namespace hone
