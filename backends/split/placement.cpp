#include "backends/split/placement.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace hone {
namespace {

constexpr size_t kMostWaysKept = 2187;  // 3^7

enum Holders : uint8_t { kOnCpu = 1, kOnGpu = 2, kOnBoth = 3 };

// Who has the latest contents of each memory that has been written and is still needed.
using Holdings = std::map<int, Holders>;

// Follows the memories through the steps.
class Bookkeeper {
 public:
  explicit Bookkeeper(const Model& model) : model_(model), last_uses_(model.memories.size()) {
    for (size_t number = 0; number < model.steps.size(); ++number) {
      for (const Address& argument : model.steps[number].arguments) last_uses_[argument.memory] = number;
    }
  }

  // A step that writes a part of a concatenation needs the other parts too, as a memory moves only whole.
  std::vector<Transfer> run(size_t number, bool is_on_gpu, Holdings& holdings) const {
    const Holders own = is_on_gpu ? kOnGpu : kOnCpu;
    const std::vector<Address>& arguments = model_.steps[number].arguments;
    std::vector<Transfer> transfers;
    for (const auto [memory, offset] : arguments) {
      if (kind_of(memory) == Memory::Kind::Input) holdings.try_emplace(memory, kOnCpu);
      const auto held = holdings.find(memory);
      if (held == holdings.end() || (held->second & own) != 0) continue;
      transfers.push_back({number, memory, is_on_gpu});
      held->second = kOnBoth;
    }
    holdings[arguments.back().memory] = own;

    for (const auto [memory, offset] : arguments) {
      if (last_uses_[memory] != number) continue;
      const auto done = holdings.extract(memory);
      if (done && done.mapped() == kOnGpu && kind_of(memory) == Memory::Kind::Output)
        transfers.push_back({model_.steps.size(), memory, false});
    }
    return transfers;
  }

 private:
  Memory::Kind kind_of(int memory) const { return model_.memories[memory].kind; }

  const Model& model_;
  std::vector<size_t> last_uses_;
};

double step_ms(StepTimes times, bool is_on_gpu, const HandOverTimes& hand_overs) {
  return is_on_gpu ? times.gpu_ms + hand_overs.launch_ms : times.cpu_ms;
}

double transfers_ms(const Model& model, const std::vector<Transfer>& transfers,
                    const HandOverTimes& hand_overs) {
  double ms = 0;
  for (const Transfer& each : transfers)
    ms += hand_overs.crossing_ms +
          hand_overs.ms_per_byte * static_cast<double>(model.memories[each.memory].bytes);
  return ms;
}

// A placement of the steps so far.
struct Way {
  double ms = 0;
  GpuSteps on_gpu;
};

void drop_slowest(std::map<Holdings, Way>& ways) {
  if (ways.size() <= kMostWaysKept) return;
  std::multimap<double, Holdings> by_time;
  for (const auto& [holdings, way] : ways) by_time.emplace(way.ms, holdings);
  for (auto slow = by_time.rbegin(); ways.size() > kMostWaysKept; ++slow) ways.erase(slow->second);
}

}  // namespace

std::vector<Transfer> transfers_for(const Model& model, const GpuSteps& on_gpu) {
  const Bookkeeper books(model);
  Holdings holdings;
  std::vector<Transfer> transfers;
  for (size_t number = 0; number < on_gpu.size(); ++number)
    std::ranges::copy(books.run(number, on_gpu[number], holdings), std::back_inserter(transfers));
  std::ranges::stable_sort(transfers, {}, &Transfer::before_step);
  return transfers;
}

double split_ms(const Model& model, const GpuSteps& on_gpu, const std::vector<StepTimes>& times,
                const HandOverTimes& hand_overs) {
  double ms = transfers_ms(model, transfers_for(model, on_gpu), hand_overs);
  for (size_t number = 0; number < on_gpu.size(); ++number)
    ms += step_ms(times[number], on_gpu[number], hand_overs);
  return ms;
}

// What the later steps cost depends only on who holds which memory. So of all ways to the same holdings, only
// the fastest goes on.
GpuSteps fastest_split(const Model& model, const std::vector<StepTimes>& times,
                       const HandOverTimes& hand_overs) {
  const Bookkeeper books(model);
  std::map<Holdings, Way> ways{{{}, {}}};
  for (size_t number = 0; number < times.size(); ++number) {
    std::map<Holdings, Way> further;
    for (const auto& [before, way] : ways) {
      for (const bool is_on_gpu : {false, true}) {
        Holdings after = before;
        const double ms = way.ms + step_ms(times[number], is_on_gpu, hand_overs) +
                          transfers_ms(model, books.run(number, is_on_gpu, after), hand_overs);
        if (std::isinf(ms)) continue;
        Way& best = further.try_emplace(std::move(after), Way{INFINITY}).first->second;
        if (ms >= best.ms) continue;
        best = {ms, way.on_gpu};
        best.on_gpu.push_back(is_on_gpu);
      }
    }
    ways = std::move(further);
    drop_slowest(ways);
  }

  // Pruning may have lost the way that stays on the CPU.
  const Way& best = ways.at({});
  const GpuSteps none(times.size());
  return best.ms < split_ms(model, none, times, hand_overs) ? best.on_gpu : none;
}

Model placed_on_both(const Model& model, const GpuSteps& on_gpu) {
  Model placed = placed_on(model, kOpenCl);
  const std::vector<size_t> kernels = steps_of_kind(placed, Step::Kind::Kernel);
  placed.partitions = {{std::string(kCpu)}};
  const auto go_on_with = [&](std::string_view processor, size_t first_step) {
    if (processor != placed.partitions.back().processor)
      placed.partitions.push_back({std::string(processor), first_step});
  };
  for (size_t k = 0; k < kernels.size(); ++k) go_on_with(on_gpu[k] ? kOpenCl : kCpu, kernels[k]);
  go_on_with(kCpu, kernels.back() + 1);
  return placed;
}

}  // namespace hone
