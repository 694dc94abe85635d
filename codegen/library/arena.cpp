#include "codegen/library/arena.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/targets/target.h"

namespace hone {
namespace {

// See hone_model in runtime/model.h. A kernel also takes its packed constants and its scratch.
int64_t instance_bytes(const Model& model) {
  size_t arguments = 0;
  for (const Step& step : model.steps) arguments = std::max(arguments, step.arguments.size() + 2);
  return kCacheLineBytes + round_up(static_cast<int64_t>(arguments * sizeof(uint64_t)), kCacheLineBytes);
}

// From the first to the last step that touches each memory of the arena. One that a loop takes from before
// its body lives to that loop's end.
std::vector<std::pair<int, Interval>> lifetimes_in(const Model& model) {
  std::map<int, Interval> lifetimes;
  for (int64_t number = 0; number < std::ssize(model.steps); ++number) {
    for (const Address& argument : model.steps[number].arguments) {
      if (model.memories[argument.memory].kind == Memory::Kind::Arena)
        lifetimes.try_emplace(argument.memory, Interval{number, number}).first->second.hi = number;
    }
  }
  for (int64_t end = 0; end < std::ssize(model.steps); ++end) {
    if (model.steps[end].call.routine != Routine::EndTurn) continue;
    const auto head = static_cast<int64_t>(model.steps[end].target);
    for (int64_t number = head; number < end; ++number) {
      for (const Address& argument : model.steps[number].arguments) {
        const auto found = lifetimes.find(argument.memory);
        if (found != lifetimes.end() && found->second.lo <= head)
          found->second.hi = std::max(found->second.hi, end);
      }
    }
  }
  return {lifetimes.begin(), lifetimes.end()};
}

}  // namespace

// Greedy by size: the largest memory first, each in the lowest gap that is free throughout its life. The
// small ones then fill the gaps between the large. In a chain a -> b -> c of 256, 128 and 64 bytes, b is
// alive with both others and lies above a, while c takes a's place: 384 bytes in all, not 448.
ArenaPlan plan_arena(const Model& model) {
  int64_t start = instance_bytes(model);
  ArenaPlan plan{std::vector<int64_t>(model.memories.size())};
  for (size_t k = 0; k < model.memories.size(); ++k) {
    if (model.memories[k].kind == Memory::Kind::State)
      plan.memory_offsets[k] =
          std::exchange(start, start + round_up(model.memories[k].bytes, kCacheLineBytes));
  }
  plan.scratch_offsets.assign(model.steps.size(), start);
  std::vector<std::pair<int, Interval>> lifetimes = lifetimes_in(model);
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
