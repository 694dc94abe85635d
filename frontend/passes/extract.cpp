#include "frontend/passes/extract.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "frontend/model_file.h"
#include "frontend/passes/calls.h"
#include "frontend/passes/copies.h"
#include "frontend/passes/fold_scales.h"
#include "frontend/passes/fusion.h"
#include "frontend/passes/layout.h"
#include "ir/builder.h"
#include "ir/evaluation/scalar.h"

namespace hone {
namespace {

constexpr int kNoStep = -1;

// The range from which test values for a constant are drawn: the uniform distribution with its mean and
// variance, cut to its extremes. That reaches sqrt(3 * variance) to either side. Realistic values matter
// because integers may be indices or decide whether a quantized result saturates, and so may the floats
// beside them.
ValueRange range_of(const Node& constant) {
  const DType dtype = constant.tensor.dtype;
  ValueRange all{INFINITY, -INFINITY};
  double sum = 0;
  double squares = 0;
  for (size_t place = 0; place < constant.data->size(); place += bytes_of(dtype)) {
    const Scalar element = load_scalar(dtype, &(*constant.data)[place]);
    const double value =
        std::fmin(std::fmax(element.real + static_cast<double>(element.integer), INT32_MIN), INT32_MAX);
    all = {std::min(all.lo, value), std::max(all.hi, value)};
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(element_count(constant.tensor.shape));
  const double mean = std::clamp(sum / count, all.lo, all.hi);
  const double reach = std::sqrt(3 * std::max(squares / count - mean * mean, 0.0));
  const ValueRange range{std::max(all.lo, mean - reach), std::min(all.hi, mean + reach)};
  if (is_float(dtype)) return range;
  // Equal elements would hide a wrong index.
  if (count > 1 && all.lo == all.hi)
    return all.lo > 0 ? ValueRange{all.lo - 1, all.lo} : ValueRange{all.lo, all.lo + 1};
  return {std::floor(range.lo), std::ceil(range.hi)};
}

// What the extractions of a model and of its bodies add to.
struct Plan {
  Model model;
  std::vector<ListedTask> tasks;
  std::map<std::string, size_t> task_by_key;
};

void add_steps(Graph graph, const std::vector<Location>& inputs, const std::vector<Location>& outputs,
               Plan& plan);

// Walks the graph in order, and tracks which tensors are in memory so far. A stage that is a view of one, or
// that its operands have filled, gets a location for free. Any other stage that ends a task becomes a step.
// Its task is all that it reads, back to the constants and the tensors in memory, which become the inputs.
class Extraction {
 public:
  // Without `inputs`, they are the caller's.
  Extraction(const Graph& graph, const std::vector<Location>& inputs, const std::vector<Location>& outputs,
             Plan& plan)
      : graph_(graph),
        plan_(plan),
        model_(plan.model),
        readers_(readers_in(graph)),
        placed_(place_in_wholes(graph, outputs, model_.memories)),
        locations_(graph.nodes.size()),
        step_of_(graph.nodes.size(), kNoStep) {
    // A log knows a whole model by the numbers of its memories, so the order in which they are added must
    // stay.
    for (int number = 0; number < std::ssize(graph.inputs); ++number) {
      const int input = graph.inputs[number];
      locations_[input] =
          inputs.empty() ? add_memory(model_.memories, graph.tensor(input), {Memory::Kind::Input, number})
                         : inputs[number];
    }
  }

  void run() {
    find_constant_layers();
    const std::vector<bool> ends_task = choose_task_ends(graph_, placed_);
    for (int position = 0; position < graph_.size(); ++position) {
      const Node& node = graph_.nodes[position];
      if (node.state)
        locations_[position] =
            add_memory(model_.memories, node.tensor, {.kind = Memory::Kind::State, .state = *node.state});
      if (node.call && node.call->first_result == position && (!readers_[position].empty() || is_root(node)))
        add_call_steps(*node.call);
      if (node.tensor.is_input()) continue;
      if (!locate_without_work(position) && ends_task[position]) add_step(position);
      add_probe(position);
    }
    credit_layers();
  }

 private:
  // Gives the stage a location if it needs no kernel, and says whether it did. A move that has a home of its
  // own cannot be a view, as its elements must arrive there.
  bool locate_without_work(int position) {
    const Tensor& stage = graph_.tensor(position);
    if (placed_.is_filled_by_operands[position]) {
      locations_[position] = placed_.homes[position];
      for (const int operand : operands_of(stage))
        step_of_[position] = std::max(step_of_[position], step_of_[operand]);
      return true;
    }
    if (placed_.homes[position] || !only_moves(stage) || !locations_[stage.body.id()]) return false;
    const auto [address, strides] = *locations_[stage.body.id()];
    const std::optional<View> view = view_of(stage, strides);
    if (!view || (graph_.nodes[position].port == Port::Dense && view->strides != dense_strides(stage.shape)))
      return false;
    locations_[position] = {{address.memory, address.offset_bytes + view->offset * bytes_of(stage.dtype)},
                            view->strides};
    step_of_[position] = step_of_[stage.body.id()];
    return true;
  }

  // Adds a node to the task, after all that it reads, and gives its position there.
  int add_to_task(int position, TaskBuilder& builder, std::map<int, int>& added) {
    if (const auto known = added.find(position); known != added.end()) return known->second;
    const Node& node = graph_.nodes[position];
    Tensor tensor = node.tensor;
    if (node.data || locations_[position]) {
      const Location location = node.data ? location_of_constant(position) : *locations_[position];
      model_.steps.back().arguments.push_back(location.address);
      tensor = {.role = node.data ? Role::Constant : Role::Activation,
                .dtype = tensor.dtype,
                .shape = tensor.shape,
                .strides = location.strides,
                .range = node.data && (model_.is_quantized || !is_float(tensor.dtype) ||
                                       element_count(tensor.shape) == 1)
                             ? std::optional(range_of(node))
                             : std::nullopt};
    } else {
      tensor.body = rewrite_reads(tensor.body, [&](const Expr& access) {
        return read(add_to_task(access.id(), builder, added), access.dtype(), access.args());
      });
      computed_.push_back(position);
      tensor.role = Role::Temporary;
      tensor.quantization.reset();
      if (position == last_of_task_)
        std::tie(tensor.role, tensor.strides) = std::pair(Role::Output, placed_.homes[position]->strides);
    }
    tensor.name = fmt::format("{}{}", tensor.is_input() ? (node.data ? 'w' : 'x') : 't',
                              builder.so_far().tensors.size());
    return added[position] = builder.add(std::move(tensor)).position;
  }

  Location location_of_constant(int position) {
    const auto [entry, is_new] = constants_.try_emplace(position);
    if (is_new)
      entry->second = add_memory(model_.memories, graph_.tensor(position),
                                 {.kind = Memory::Kind::Constant, .data = graph_.nodes[position].data});
    return entry->second;
  }

  // Emits the step that computes the stage `last`, into its home or else into a new memory of the arena.
  void add_step(int last) {
    std::optional<Location>& home = placed_.homes[last];
    if (!home) home = add_memory(model_.memories, graph_.tensor(last), {});
    last_of_task_ = last;
    const size_t first_computed = computed_.size();
    Step& step = model_.steps.emplace_back();
    const int layer = graph_.nodes[last].layer;
    Task task = concerning(
        fmt::format("node '{}'", layer < 0 ? graph_.tensor(last).name : model_.layers[layer].name), [&] {
          TaskBuilder builder("");
          std::map<int, int> added;
          add_to_task(last, builder, added);
          return builder.finish();
        });
    step.arguments.push_back(home->address);
    locations_[last] = home;

    const std::optional<RowLoop> loop = row_loop_for(task, graph_, last);
    if (loop) task = loop->task;
    std::vector<ListedTask>& tasks = plan_.tasks;
    const auto [entry, is_new] = plan_.task_by_key.emplace(task_key(task), tasks.size());
    if (is_new)
      tasks.push_back({.index = static_cast<int>(tasks.size()) + 1, .weight = 0, .task = std::move(task)});
    step.task = entry->second;
    ++tasks[step.task].weight;
    own_steps_.push_back(loop ? repeat_last_step(*loop, locations_[loop->count].value().address, model_)
                              : model_.steps.size() - 1);
    for (size_t k = first_computed; k < computed_.size(); ++k)
      step_of_[computed_[k]] = static_cast<int>(own_steps_.back());
  }

  // Whether the call is a Scatter into the whole of a state that nothing else reads.
  bool updates_state(const GraphCall& call) const {
    const Tensor& target = graph_.tensor(call.operands[0]);
    if (call.routine.routine != Routine::Scatter || !reads_in_place(graph_, target, target.body))
      return false;
    return graph_.nodes[target.body.id()].state && readers_[target.body.id()].size() == 1;
  }

  void add_call_steps(const GraphCall& call) {
    std::vector<Location> operands;
    for (const int operand : call.operands)
      operands.push_back(graph_.nodes[operand].data ? location_of_constant(operand)
                                                    : locations_[operand].value());
    std::vector<Location> results;
    for (const int state : call.states) results.push_back(locations_[state].value());
    const int end = call.kind == GraphCall::Kind::Keep ? 0 : call.first_result + call.result_count;
    for (int result = call.first_result; result < end; ++result) {
      locations_[result] = updates_state(call) ? operands[0] : placed_.homes[result];
      if (!locations_[result]) locations_[result] = add_memory(model_.memories, graph_.tensor(result), {});
      results.push_back(*locations_[result]);
    }
    const size_t first_step = model_.steps.size();
    add_call(
        graph_, call, operands, results,
        [&](const Graph& body, const auto& inputs, const auto& outputs) {
          add_steps(body, inputs, outputs, plan_);
        },
        model_);
    for (int result = call.first_result; result < end; ++result)
      step_of_[result] = static_cast<int>(model_.steps.size()) - 1;
    if (const int layer = graph_.nodes[call.first_result].layer;
        layer >= 0 && first_step < model_.steps.size()) {
      model_.layers[layer].work = Layer::Work::AtRunning;
      model_.steps[first_step].layers.push_back(model_.layers[layer]);
    }
  }

  // Records where a tensor that the model names can be seen after its step, with the layout pass undone. A
  // tensor inside a task never reaches memory, and gets no probe.
  void add_probe(int position) {
    const Node& node = graph_.nodes[position];
    if (node.tensor.name.empty() || node.tensor.role == Role::Output || !locations_[position] ||
        step_of_[position] == kNoStep || !node.counts.empty())
      return;
    Tensor seen{.name = node.tensor.name,
                .dtype = node.tensor.dtype,
                .shape = node.tensor.shape,
                .strides = node.tensor.shape,
                .quantization = node.tensor.quantization};
    for (int k = 0; k < seen.rank(); ++k) {
      seen.shape[node.order[k]] = node.tensor.shape[k];
      seen.strides[node.order[k]] = locations_[position]->strides[k];
    }
    model_.steps[step_of_[position]].probes.push_back({std::move(seen), locations_[position]->address});
  }

  // A layer is done when compiling if all its nodes are constants. credit_layers() then marks those that run.
  void find_constant_layers() {
    std::map<int, bool> is_constant;
    for (const Node& node : graph_.nodes) {
      bool& all = is_constant.try_emplace(node.layer, true).first->second;
      all = all && node.data;
    }
    for (const auto& [layer, all] : is_constant) {
      if (layer >= 0 && all && model_.layers[layer].work == Layer::Work::None)
        model_.layers[layer].work = Layer::Work::AtCompiling;
    }
  }

  // Lists with each step the layers that it computes, and names each task after them, as in "Conv+Relu". A
  // layer that takes no work, such as a reshape, is listed with the step that makes its input.
  void credit_layers() {
    std::map<size_t, std::set<int>> layers;
    std::set<int> credited{-1};
    for (const int position : computed_) {
      const int layer = graph_.nodes[position].layer;
      if (layer < 0) continue;
      layers[step_of_[position]].insert(*credited.insert(layer).first);
      model_.layers[layer].work = Layer::Work::AtRunning;
    }
    for (int position = 0; position < graph_.size(); ++position) {
      int& step = step_of_[position];
      for (const int operand : operands_of(graph_.tensor(position)))
        step = step == kNoStep ? step_of_[operand] : step;
      if (step != kNoStep && credited.insert(graph_.nodes[position].layer).second)
        layers[step].insert(graph_.nodes[position].layer);
    }

    for (const size_t k : own_steps_) {
      Step& step = model_.steps[k];
      ListedTask& listed = plan_.tasks[step.task];
      std::vector<std::string_view> ops;
      for (const int layer : layers[k]) {
        step.layers.push_back(model_.layers[layer]);
        listed.layers.push_back(model_.layers[layer]);
        ops.emplace_back(model_.layers[layer].op);
      }
      if (listed.name.empty())
        listed.name = listed.task->name = ops.empty() ? "copy" : fmt::to_string(fmt::join(ops, "+"));
    }
  }

  const Graph& graph_;
  Plan& plan_;
  Model& model_;
  std::vector<std::vector<int>> readers_;
  Placements placed_;
  std::vector<std::optional<Location>> locations_;  // Of the activations that are in memory so far.
  std::map<int, Location> constants_;
  std::vector<int> step_of_;  // After which a node is complete.
  std::vector<int> computed_;
  int last_of_task_ = 0;
  std::vector<size_t> own_steps_;  // The kernels, but for those of bodies.
};

// The order matters. Layouts turn transposes into exact copies, which are then bypassed; and constants are
// arranged last, to suit their readers' final order of axes. Weights are released as soon as they are unread,
// to keep the peak of memory down.
void add_steps(Graph graph, const std::vector<Location>& inputs, const std::vector<Location>& outputs,
               Plan& plan) {
  keep_counts_of_rows(graph);
  release_unread_constants(graph);
  fold_scales(graph);
  release_unread_constants(graph);
  choose_layouts(graph);
  bypass_copies(graph);
  arrange_constants(graph);
  Extraction(graph, inputs, outputs, plan).run();
}

Task signature_of(const Graph& graph) {
  Task signature;
  for (const std::vector<int>& positions : {graph.inputs, graph.outputs}) {
    for (const int position : positions) {
      const Tensor& tensor = graph.tensor(position);
      signature.tensors.push_back({.name = tensor.name,
                                   .role = tensor.role,
                                   .dtype = tensor.dtype,
                                   .shape = tensor.shape,
                                   .quantization = tensor.quantization,
                                   .alias = tensor.alias,
                                   .open_dims = tensor.open_dims});
    }
  }
  return signature;
}

}  // namespace

Workload extract_tasks(Graph graph) {
  Plan plan{{.signature = signature_of(graph),
             .is_quantized = std::ranges::any_of(
                 graph.nodes, [](const Node& node) { return !node.data && node.tensor.quantization; }),
             .layers = graph.layers}};
  std::vector<Location> outputs;
  for (const int output : graph.outputs)
    outputs.push_back(add_memory(plan.model.memories, graph.tensor(output),
                                 {Memory::Kind::Output, static_cast<int>(outputs.size())}));
  std::vector<std::string> notices = graph.notices;
  add_steps(std::move(graph), {}, outputs, plan);
  return {std::move(plan.tasks), std::move(plan.model), std::move(notices)};
}

}  // namespace hone
