// Lowers ONNX's branches and loops.
#include "frontend/ops/control.h"

#include <onnx/onnx_pb.h>

#include <span>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"

namespace hone {
namespace {

std::vector<OnnxValue> lowered(OnnxNode& node, const std::string& attribute, GraphBuilder& graph,
                               const std::vector<OnnxValue>& inputs) {
  return OnnxScope(node.scope().file(), graph, node.subgraph(attribute), &node.scope()).lower(inputs);
}

std::vector<Value> tensors_in(std::span<const OnnxValue> values) {
  std::vector<Value> tensors;
  for (const OnnxValue& value : values) tensors.push_back(value.tensor());
  return tensors;
}

std::vector<Value> joined(std::vector<Value> first, const std::vector<Value>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

OnnxResults branch(OnnxNode& node) {
  const Value condition = node.input(0);
  if (condition.is_constant()) {
    const bool holds = condition.integer("its condition") != 0;
    node.ignore(holds ? "else_branch" : "then_branch");
    return lowered(node, holds ? "then_branch" : "else_branch", node.graph(), {});
  }
  const auto arm = [&](const char* attribute) -> ops::Arm {
    // An unknown operator is an error in either branch, and this finds it.
    const OnnxScope checked(node.scope().file(), node.graph(), node.subgraph(attribute), &node.scope());
    return [&node, attribute](GraphBuilder& body) { return tensors_in(lowered(node, attribute, body, {})); };
  };
  return ops::branch(condition, arm("then_branch"), arm("else_branch"));
}

// A body takes the turn, the condition and what is carried. It gives the condition, those, and slices to
// stack.
class LoopNode {
 public:
  explicit LoopNode(OnnxNode& node) : node_(node), graph_(node.graph()), goes_on_(node.optional_input(1)) {
    if (const std::optional<Value> given = node.optional_input(0))
      most_turns_ = ops::reshape(*given, {}).sizes()[0];
    for (size_t k = 2; k < node.input_count(); ++k) carried_.push_back(node.operand(k));
    require(node.subgraph("body").output_size() == 1 + node.output_count() &&
                node.output_count() >= std::ssize(carried_),
            "its body's outputs do not fit its own");
  }

  // Sequences and tensors that grow have no place in a loop of the plan. They fit one that is written out.
  OnnxResults lower() {
    const std::optional<int64_t> turns = most_turns_.as_integer();
    try {
      return as_loop();
    } catch (const InputError&) {
      if (!turns || *turns > kMaxUnrolledTurns) throw;
    }
    return unrolled(*turns);
  }

 private:
  std::vector<OnnxValue> turn(GraphBuilder& body, const Value& number, std::vector<OnnxValue> carried) {
    carried.insert(carried.begin(),
                   {{{ops::converted(number, DType::I64)}}, {{body.integers({}, {1}, DType::Bool)}}});
    return lowered(node_, "body", body, carried);
  }

  OnnxResults as_loop() {
    const bool stacks = node_.output_count() > std::ssize(carried_);
    const int64_t capacity =
        stacks ? graph_.capacity_for(graph_.tracer().range_of(most_turns_).hi) : kMaxElements;
    Expr turns = graph_.traced(clamp(most_turns_, 0, capacity));
    ops::Loop loop{.goes_on = goes_on_, .carried = tensors_in(carried_)};
    loop.turns = graph_.count(graph_.compute({}, [&](const Indices&) { return turns; }),
                              graph_.tracer().range_of(turns));
    const ops::Outcome outcome = ops::loop(graph_, loop, [&](const ops::Turn& own) {
      const std::vector<Value> outputs =
          tensors_in(turn(own.body, own.number, OnnxResults(own.carried).values));
      const auto slices = outputs.begin() + 1 + std::ssize(carried_);
      return ops::Outcome{{outputs.begin() + 1, slices},
                          {slices, outputs.end()},
                          goes_on_ ? std::optional(outputs[0]) : std::nullopt};
    });
    const Expr has_stopped = outcome.goes_on ? !ops::reshape(*outcome.goes_on, {})[{}] : boolean(false);
    graph_.check(most_turns_ <= capacity || has_stopped, Fault::OverCapacity,
                 fmt::format("it takes over {} turns; compile with a larger --capacity", capacity));
    return joined(outcome.carried, outcome.stacked);
  }

  OnnxResults unrolled(int64_t turns) {
    std::vector<OnnxValue> results = carried_;
    std::vector<std::vector<Value>> stacks(node_.output_count() - carried_.size());
    for (int64_t number = 0; number < turns; ++number) {
      require(!goes_on_ || goes_on_->is_constant(),
              "it carries a sequence or a tensor that grows, so its condition must not depend on the data");
      if (goes_on_ && goes_on_->integer("its condition") == 0) break;
      const std::vector<OnnxValue> outputs = turn(graph_, graph_.integers({}, {number}), results);
      if (goes_on_) goes_on_ = outputs[0].tensor();
      std::copy_n(outputs.begin() + 1, results.size(), results.begin());
      for (size_t k = 0; k < stacks.size(); ++k)
        stacks[k].push_back(ops::unsqueeze(outputs[1 + results.size() + k].tensor(), {0}));
    }
    for (const std::vector<Value>& slices : stacks) results.push_back({{ops::concatenate(slices, 0)}});
    return results;
  }

  OnnxNode& node_;
  GraphBuilder& graph_;
  Expr most_turns_ = kMaxElements;
  std::optional<Value> goes_on_;
  std::vector<OnnxValue> carried_;
};

// Moves dimension `dim` to the front, or the first one there.
Value moved(const Value& x, int64_t dim, bool to_front) {
  Shape order = ops::dims_from(x, 0);
  const auto end = order.begin() + x.dim(dim) + 1;
  std::rotate(order.begin(), to_front ? end - 1 : order.begin() + 1, end);
  return ops::transpose(x, order);
}

Value in_direction(const Value& x, int64_t is_reversed) {
  return is_reversed != 0 ? ops::slice(x, 0, -1, -kMaxElements, -1) : x;
}

std::vector<Value> scan_of(OnnxNode& node, GraphBuilder& graph, const std::vector<Value>& inputs,
                           const std::string& input_directions) {
  const int64_t scanned = node.integer("num_scan_inputs");
  const int64_t carried = std::ssize(inputs) - scanned;
  const int64_t stacked = node.output_count() - carried;
  require(scanned >= 1 && carried >= 0 && stacked >= 0 &&
              node.subgraph("body").output_size() == node.output_count(),
          "its inputs and outputs do not fit its body");
  const auto each_of = [&](const std::string& name, int64_t count) {
    const Shape given = node.integers(name, Shape(count, 0));
    require(std::ssize(given) == count, "its {} must have {} entries", name, count);
    return given;
  };
  ops::Loop loop{.carried = {inputs.begin(), inputs.begin() + carried}};
  for (int64_t k = 0; k < scanned; ++k) {
    loop.scanned.push_back(
        in_direction(moved(inputs[carried + k], each_of("scan_input_axes", scanned)[k], true),
                     each_of(input_directions, scanned)[k]));
    loop.turns =
        k == 0 ? loop.scanned[0].extent(0) : ops::agreed(graph, loop.turns, loop.scanned[k].extent(0));
  }
  const Shape axes = each_of("scan_output_axes", stacked);
  const Shape directions = each_of("scan_output_directions", stacked);
  ops::Outcome outcome = ops::loop(graph, loop, [&](const ops::Turn& turn) {
    const std::vector<Value> outputs =
        tensors_in(lowered(node, "body", turn.body, OnnxResults(joined(turn.carried, turn.slices)).values));
    return ops::Outcome{{outputs.begin(), outputs.begin() + carried},
                        {outputs.begin() + carried, outputs.end()}};
  });
  for (int64_t k = 0; k < stacked; ++k)
    outcome.stacked[k] = moved(in_direction(outcome.stacked[k], directions[k]), axes[k], false);
  return joined(outcome.carried, outcome.stacked);
}

// In opset 8 all tensors have a batch in front.
std::vector<Value> scan(OnnxNode& node) {
  if (node.opset() > 8) return scan_of(node, node.graph(), node.inputs(), "scan_input_directions");
  ops::Loop batch{.turns = node.input(1).extent(node.input(1).dim(0))};
  for (size_t k = 1; k < node.input_count(); ++k) batch.scanned.push_back(node.input(k));
  return ops::loop(node.graph(), batch,
                   [&](const ops::Turn& turn) {
                     return ops::Outcome{.stacked = scan_of(node, turn.body, turn.slices, "directions")};
                   })
      .stacked;
}

}  // namespace

void add_control(OnnxOperators& table) {
  table.begin_family("Control");
  table.add("If", branch, "gives sequences only if its condition is constant");
  table.add(
      "Loop", [](OnnxNode& node) { return LoopNode(node).lower(); },
      "sequences and tensors that grow need a constant number of turns");
  table.add("Scan", scan);
}

}  // namespace hone
