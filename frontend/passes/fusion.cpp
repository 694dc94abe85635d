#include "frontend/passes/fusion.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "frontend/passes/copies.h"
#include "ir/work.h"

namespace hone {
namespace {

constexpr int kMostStagesInTask = 48;
constexpr int kNoTask = -1;

// Greedy fusion in two sweeps, both from the outputs backwards. First each core claims its epilogue. Then
// every stage that is left joins the task of its readers if it may, or else ends a new task. Going backwards
// means that a stage's readers have their tasks when its turn comes. For example:
//
//   pad, conv, bias, relu | pad, conv, bias, add residual, relu | max, subtract, exp, sum, divide
//
// The softmax is one task, since none of its reductions is a core.
class Fusion {
 public:
  Fusion(const Graph& graph, const Placements& placed)
      : graph_(graph),
        placed_(placed),
        readers_(readers_in(graph)),
        task_of_(graph.nodes.size(), kNoTask),
        tasks_(graph.nodes.size()) {}

  std::vector<bool> run() {
    std::vector<int> stages;
    for (int position = graph_.size() - 1; position >= 0; --position) {
      const bool is_needed = !readers_[position].empty() || placed_.homes[position] ||
                             graph_.nodes[position].port == Port::Count;
      if (is_needed && !graph_.tensor(position).is_input() && !placed_.is_filled_by_operands[position])
        stages.push_back(position);
    }
    // From the back, so that a residual sum goes to the later of its two producers.
    for (const int position : stages) {
      if (is_core(position)) gather_epilogue(position);
    }
    std::vector<bool> ends(graph_.nodes.size());
    for (const int position : stages) {
      if (task_of_[position] == kNoTask) {
        join(position, can_join_readers(position) ? task_of_[readers_[position][0]] : position);
        if (graph_.edition != Edition::First) gather_side_branches(position, 1);
      }
      ends[position] = task_of_[position] == position;
    }
    return ends;
  }

 private:
  // A task is known by its last stage.
  struct Group {
    int stages = 0;
    int core = -1;
  };

  // A core is a reduction over a product of several tensors, or one with more iterations than its first
  // operand has elements, such as a pool whose windows overlap.
  bool is_core(int position) const {
    const Tensor& stage = graph_.tensor(position);
    if (stage.reduce == Reduce::None) return false;
    const std::vector<int> operands = operands_of(stage);
    return (operands.size() > 1 && stage.body.op() == Op::Mul) ||
           (!operands.empty() && stage.iterations() > element_count(graph_.tensor(operands[0]).shape));
  }

  bool must_reach_memory(int position) const {
    return placed_.homes[position] || graph_.nodes[position].port != Port::None;
  }

  void join(int position, int task) {
    task_of_[position] = task;
    ++tasks_[task].stages;
  }

  // Follows the core's readers in graph order, while they are free, reduce nothing and keep its size. A task
  // has one output, so the run is then cut back to the last member through which all results pass. In
  // x * sigmoid(x) that is the product and not the sigmoid, after which x still has a reader.
  void gather_epilogue(int core) {
    const int64_t elements = element_count(graph_.tensor(core).shape);
    std::vector<int> members;
    size_t closed = 1;  // So many members have no reader beyond them, but for the last.
    for (std::set<int> waiting{core}; !waiting.empty() && members.size() < kMostStagesInTask;) {
      const int next = waiting.extract(waiting.begin()).value();
      const Tensor& stage = graph_.tensor(next);
      if (next != core && (stage.reduce != Reduce::None || task_of_[next] != kNoTask ||
                           element_count(stage.shape) != elements))
        break;
      members.push_back(next);
      // A move at the end may well cost nothing as a view.
      if (waiting.empty() && (placed_.homes[next] || !only_moves(stage))) closed = members.size();
      if (must_reach_memory(next)) break;
      waiting.insert(readers_[next].begin(), readers_[next].end());
    }
    members.resize(closed);
    for (const int member : members) join(member, members.back());
    tasks_[members.back()].core = core;
  }

  // A long chain, such as a sum of many terms, would fill its task alone, and leave each term a task of its
  // own. So all operands but the `spared` latest join at once.
  void gather_side_branches(int position, size_t spared) {
    std::vector<int> operands = operands_of(graph_.tensor(position));
    std::ranges::sort(operands, std::greater());
    for (const int operand : operands | std::views::drop(spared)) {
      const bool is_free =
          !graph_.tensor(operand).is_input() && task_of_[operand] == kNoTask && readers_[operand].size() == 1;
      if (!is_free || !can_join_readers(operand)) continue;
      join(operand, task_of_[position]);
      gather_side_branches(operand, 0);
    }
  }

  // A stage can be a temporary of a task if it has no home, all its readers are in that task, and there is
  // room. A task with a core takes no second reduction, and no work that feeds the core.
  bool can_join_readers(int position) const {
    if (must_reach_memory(position)) return false;
    const std::vector<int>& readers = readers_[position];
    const int task = task_of_[readers[0]];
    const auto [stages, core] = tasks_[task];
    if (stages >= kMostStagesInTask ||
        std::ranges::any_of(readers, [&](int reader) { return task_of_[reader] != task; }))
      return false;
    if (core < 0) return true;

    // What a core reads many times is not worth computing many times, unless it is only padding.
    const Tensor& stage = graph_.tensor(position);
    const std::vector<int> operands = operands_of(graph_.tensor(core));
    const bool pads = stage.body.op() == Op::Select && flops_of(stage.body) == 0;
    return stage.reduce == Reduce::None && std::ranges::none_of(readers, [&](int reader) {
             return reader == core ? !pads : std::ranges::count(operands, reader) > 0;
           });
  }

  const Graph& graph_;
  const Placements& placed_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> task_of_;
  std::vector<Group> tasks_;
};

}  // namespace

std::vector<bool> choose_task_ends(const Graph& graph, const Placements& placed) {
  return Fusion(graph, placed).run();
}

}  // namespace hone
