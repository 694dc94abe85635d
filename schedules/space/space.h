// All the schedules of one task on one target: its default, random ones, and mutations.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "ir/targets/target.h"
#include "schedules/program.h"
#include "schedules/space/structures.h"

namespace hone {

using Rng = std::mt19937_64;

// A number below `count`. Unlike the standard distributions, it is the same with every C++ library.
inline size_t random_below(size_t count, Rng& rng) {
  return rng() % count;
}

// Estimates one nest's time, in any unit.
using NestCost = std::function<double(const Program&, const Nest&, const Tiling&, const Target&)>;

// The space has two levels: structures (structures.h), and for each nest of a structure its tilings
// (knobs.h). It is never enumerated. Lowered structures are cached, so a Space must not be used by two
// threads at once.
class Space {
 public:
  // `cost` picks the default, and the tilings with which a newly made nest starts.
  Space(Task task, Target target, NestCost cost);

  const Task& task() const { return task_; }
  const Target& target() const { return target_; }

  // What is used when nothing has been measured. It depends only on the task, the target and `cost`.
  ScheduledTask default_schedule();

  // The simplest code that is not needlessly slow. Its output is what other schedules are checked against.
  ScheduledTask plain_schedule() const;

  // One output at a time in scalar code, to compare against.
  ScheduledTask naive_schedule() const;
  // As apply_schedule(), but reuses earlier lowerings.
  ScheduledTask apply(const Schedule& schedule);

  // A random schedule: a few random changes of structure, then random tilings. It ignores `cost`.
  ScheduledTask sample(Rng& rng);

  // Changes a knob or two, or the structure. May give the parent back.
  ScheduledTask mutate(const ScheduledTask& parent, Rng& rng);

  // The parent with one knob of its costliest nest turned, in every way.
  std::vector<ScheduledTask> neighbours(const ScheduledTask& parent) const;

  // What is nearest to a schedule of another task, nest by nest. Where no nest is alike, the default's tiling
  // stays.
  ScheduledTask adapted(const ScheduledTask& other);

  // Whether it keeps within the task's SRAM. The default does if any that was looked at does.
  bool fits(const Program& program) const;
  // Whether it fits, and has no algorithm that was ruled out.
  bool allows(const Program& program) const;
  // Winograd's rounding grows with its tile, and no tiling changes it. So after a few wrong outputs with one
  // tile, that and larger ones are ruled out.
  void note_wrong_output(const Program& program);

  // The sum of `cost` over the nests.
  double total_cost(const ScheduledTask& scheduled) const;

 private:
  struct Lowered {
    std::shared_ptr<const Program> program;
    // Both found on first use.
    std::vector<Tiling> cheapest;
    std::optional<StructureChanges> changes;
  };

  Lowered& lowered(const Structure& requested);
  ScheduledTask cheapest_with(const Structure& requested);
  std::optional<Structure> promising_algorithm(const Structure& start);
  ScheduledTask cheapest_near(const Structure& start);
  const StructureChanges& changes_from(const Structure& structure);
  Structure changed_at_random(const Structure& structure, Rng& rng);
  bool is_better(const ScheduledTask& a, const ScheduledTask& b) const;

  Task task_;
  Target target_;
  NestCost cost_;
  std::map<Structure, Lowered> lowered_;  // Under both the requested and the realised structure.
  double lowerings_allowed_ =
      8;  // At random. Each takes as long as hundreds of tilings, so they are rationed.
  std::map<int, int> wrong_outputs_by_winograd_tile_;
};

// How unlike two nests are, in about octaves of their extents; infinite if no tiling can suit both.
double distance_between(const Nest& a, const Nest& b);
// The one with the most iterations.
const Nest& main_nest(const Program& program);

}  // namespace hone
