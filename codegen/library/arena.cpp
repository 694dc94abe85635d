#include "codegen/library/arena.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/targets/target.h"

namespace hone {
namespace {

// See hone_model in runtime/model.h. A kernel also takes its packed constants and its scratch.
int64_t instance_bytes(const Model& model) {
  size_t arguments = 0;
  for (const Step& step : model.steps) arguments = std::max(arguments, step.arguments.size() + 2);
  return kCacheLineBytes + round_up(static_cast<int64_t>(arguments * sizeof(uint64_t)), kCacheLineBytes);
}

// From the first to the last step that touches each memory of the arena.
std::vector<std::pair<int, Interval>> lifetimes_in(const Model& model, bool holds_boundary) {
  const int64_t last = std::ssize(model.steps) - 1;
  std::map<int, Interval> lifetimes;
  for (int memory = 0; holds_boundary && memory < std::ssize(model.memories); ++memory) {
    if (model.memories[memory].kind == Memory::Kind::Input) lifetimes[memory] = {0, 0};
  }
  for (int64_t number = 0; number <= last; ++number) {
    for (const Address& argument : model.steps[number].arguments) {
      const Memory::Kind kind = model.memories[argument.memory].kind;
      if (kind == Memory::Kind::Constant || (kind != Memory::Kind::Arena && !holds_boundary)) continue;
      lifetimes.try_emplace(argument.memory, Interval{number, number}).first->second.hi =
          kind == Memory::Kind::Output ? last : number;
    }
  }
  return {lifetimes.begin(), lifetimes.end()};
}

}  // namespace

// The largest first, each in the lowest gap that is free throughout its life.
ArenaPlan plan_arena(const Model& model, const Isa& isa) {
  const int64_t start = instance_bytes(model);
  ArenaPlan plan{std::vector<int64_t>(model.memories.size()),
                 std::vector<int64_t>(model.steps.size(), start)};
  std::vector<std::pair<int, Interval>> lifetimes = lifetimes_in(model, isa.is_gpu());
  std::ranges::stable_sort(lifetimes, std::greater<>(),
                           [&](const auto& each) { return model.memories[each.first].bytes; });

  using Span = std::pair<int64_t, int64_t>;
  std::vector<std::vector<Span>> taken_during(model.steps.size());
  for (const auto& [memory, steps] : lifetimes) {
    const int64_t bytes = round_up(model.memories[memory].bytes, kCacheLineBytes);
    std::set<Span> taken;
    for (int64_t step = steps.lo; step <= steps.hi; ++step)
      taken.insert(taken_during[step].begin(), taken_during[step].end());
    int64_t offset = start;
    for (const auto& [begin, end] : taken) {
      if (begin >= offset + bytes) break;
      offset = std::max(offset, end);
    }
    plan.memory_offsets[memory] = offset;
    for (int64_t step = steps.lo; step <= steps.hi; ++step) {
      taken_during[step].emplace_back(offset, offset + bytes);
      plan.scratch_offsets[step] = std::max(plan.scratch_offsets[step], offset + bytes);
    }
  }
  return plan;
}

}  // namespace hone
