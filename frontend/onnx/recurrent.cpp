// Lowers ONNX's recurrent layers, each to a loop over time.
#include <cmath>

#include "frontend/onnx/node.h"
#include "frontend/ops/attention.h"
#include "frontend/ops/control.h"
#include "frontend/ops/einsum.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/windows.h"

namespace hone {
namespace {

using Activation = std::function<Expr(const Expr&)>;

// Those that take an alpha or a beta take the next of their list.
std::vector<Activation> activations_of(OnnxNode& node, const std::vector<std::string>& usual) {
  std::map<std::string, std::vector<float>> lists;
  for (const char* name : {"activation_alpha", "activation_beta"})
    lists[name] = node.has(name) ? node.reals(name) : std::vector<float>();
  const auto next = [&](const std::string& name, double otherwise) {
    std::vector<float>& list = lists["activation_" + name];
    if (list.empty()) return otherwise;
    const double first = list[0];
    list.erase(list.begin());
    return first;
  };
  const auto named = [&](const std::string& name) -> Activation {
    if (name == "Sigmoid" || name == "Tanh")
      return [op = name == "Tanh" ? Op::Tanh : Op::Sigmoid](const Expr& x) { return apply(op, {x}); };
    if (name == "Relu") return ops::relu;
    if (name == "Softplus") return ops::softplus;
    if (name == "Softsign") return [](const Expr& x) { return x / (apply(Op::Abs, {x}) + 1); };
    if (name == "LeakyRelu") return [a = next("alpha", 0.01)](const Expr& x) { return ops::prelu(x, a); };
    if (name == "Elu") return [a = next("alpha", 1)](const Expr& x) { return ops::elu(x, a); };
    if (name == "ThresholdedRelu")
      return [a = next("alpha", 1)](const Expr& x) { return select(x > a, x, 0); };
    if (name == "Affine")
      return [a = next("alpha", 1), b = next("beta", 0)](const Expr& x) { return x * a + b; };
    if (name == "HardSigmoid")
      return
          [a = next("alpha", 0.2), b = next("beta", 0.5)](const Expr& x) { return clamp(x * a + b, 0, 1); };
    require(name == "ScaledTanh", "its activation '{}' is not supported", name);
    return
        [a = next("alpha", 1), b = next("beta", 1)](const Expr& x) { return apply(Op::Tanh, {x * b}) * a; };
  };
  std::vector<Activation> all;
  for (const std::string& name : node.texts("activations", usual)) all.push_back(named(name));
  require(all.size() >= usual.size(), "it needs {} activations", usual.size());
  return all;
}

Value add(const Value& a, const Value& b) {
  return ops::zip(a, b, Op::Add);
}

Value times(const Value& a, const Value& b) {
  return ops::zip(a, b, Op::Mul);
}

// What one step of one direction sees. Tensors are [batch, gates * hidden] and [batch, hidden].
struct CellStep {
  OnnxNode& node;
  Value from_input;  // The input's product, with its bias.
  Value weights;     // [hidden, gates * hidden]
  Value bias;        // Of their product.
  std::optional<Value> peepholes;
  std::span<const Activation> activations;
  std::vector<Value> states;

  Value gates(const Value& all, int64_t first, int64_t count = 1) const {
    return ops::slice(all, all.rank() - 1, first * weights.shape[0], (first + count) * weights.shape[0]);
  }
  Value from_state(const Value& state, int64_t first, int64_t count) const {
    return add(ops::matmul(state, gates(weights, first, count)), gates(bias, first, count));
  }
  Value activated(size_t number, const Value& x) const {
    return ops::map(x, [&](const Expr& value) {
      return activations[number](node.has("clip") ? clamp(value, -node.real("clip"), node.real("clip"))
                                                  : value);
    });
  }
};

std::vector<Value> rnn_cell(const CellStep& step) {
  return {step.activated(0, add(step.from_state(step.states[0], 0, 1), step.from_input))};
}

// The gates are update, reset and the new state.
std::vector<Value> gru_cell(const CellStep& step) {
  const Value& state = step.states[0];
  const bool resets_last = step.node.flag("linear_before_reset");
  const Value own = step.from_state(state, 0, resets_last ? 3 : 2);
  const auto gate = [&](int number) {
    return step.activated(0, add(step.gates(own, number), step.gates(step.from_input, number)));
  };
  const Value recalled =
      resets_last ? times(gate(1), step.gates(own, 2)) : step.from_state(times(gate(1), state), 2, 1);
  const Value fresh = step.activated(1, add(recalled, step.gates(step.from_input, 2)));
  return {add(fresh, times(gate(0), ops::zip(state, fresh, Op::Sub)))};
}

// The gates are input, output, forget and the new cell.
std::vector<Value> lstm_cell(const CellStep& step) {
  const Value sums = add(step.from_state(step.states[0], 0, 4), step.from_input);
  const auto gate = [&](int number, const Value& cell) {
    const Value own = step.gates(sums, number);
    return step.activated(0,
                          step.peepholes ? add(own, times(step.gates(*step.peepholes, number), cell)) : own);
  };
  const Value& before = step.states[1];
  const Value admitted = gate(0, before);
  const Value retained = step.node.flag("input_forget")
                             ? ops::map(admitted, [](const Expr& share) { return 1 - share; })
                             : gate(2, before);
  const Value cell = add(times(retained, before), times(admitted, step.activated(1, step.gates(sums, 3))));
  return {times(gate(1, cell), ops::map(cell, step.activations[2])), cell};
}

struct CellKind {
  int64_t gates;
  int64_t states;
  std::vector<std::string> activations;
  std::vector<Value> (*step)(const CellStep&);
};

// The products of all steps' inputs are one large one, ahead of the loop. Within, time comes first.
class RecurrentLayer {
 public:
  RecurrentLayer(OnnxNode& node, const CellKind& kind)
      : node_(node),
        kind_(kind),
        is_batch_first_(node.flag("layout")),
        x_(time_first(node.input(0))),
        lengths_(node.optional_input(4)),
        directions_(node.choice<std::vector<bool>>(
            "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})) {
    node.ignore("output_sequence");
    const Value own = node.input(2);
    require(own.rank() == 3 && own.shape[0] == std::ssize(directions_) &&
                own.shape[1] == kind.gates * own.shape[2] && own.elements() > 0 &&
                node.integer("hidden_size", own.shape[2]) == own.shape[2],
            "its recurrent weights of [{}] do not fit it", fmt::join(own.shape, ", "));
    std::vector<std::string> usual;
    for (size_t k = 0; k < directions_.size(); ++k)
      usual.insert(usual.end(), kind.activations.begin(), kind.activations.end());
    activations_ = activations_of(node, usual);
  }

  // All hidden states, and then each last state.
  std::vector<Value> lower() {
    std::vector<std::vector<Value>> parts(1 + kind_.states);
    for (int64_t direction = 0; direction < std::ssize(directions_); ++direction) {
      const ops::Outcome outcome = run(direction);
      parts[0].push_back(ops::unsqueeze(in_order(outcome.stacked[0], direction), {1}));
      for (int64_t k = 0; k < kind_.states; ++k)
        parts[1 + k].push_back(ops::unsqueeze(outcome.carried[k], {0}));
    }
    const Value all = ops::concatenate(parts[0], 1);
    std::vector<Value> results{is_batch_first_ ? ops::transpose(all, {2, 0, 1, 3}) : all};
    for (int64_t k = 0; k < kind_.states; ++k)
      results.push_back(time_first(ops::concatenate(parts[1 + k], 0)));
    return results;
  }

 private:
  Value time_first(const Value& x) const {
    require(x.rank() == 3, "it takes tensors of 3 dimensions, not [{}]", fmt::join(x.shape, ", "));
    return is_batch_first_ ? ops::transpose(x, {1, 0, 2}) : x;
  }

  static Value of_direction(const Value& x, int64_t direction) {
    return ops::squeeze(ops::slice(x, x.dim(0), direction, direction + 1), {0});
  }

  Value in_order(const Value& x, int64_t direction) const {
    if (!directions_[direction]) return x;
    return lengths_ ? ops::reversed_up_to(x, *lengths_, 0, 1) : ops::slice(x, 0, -1, -x.shape[0] - 1, -1);
  }

  ops::Outcome run(int64_t direction) {
    GraphBuilder& graph = node_.graph();
    const Value weights = ops::transpose(of_direction(node_.input(2), direction), {1, 0});
    const int64_t width = weights.shape[1];
    const Value biases = node_.optional_input(3) ? of_direction(node_.input(3), direction)
                                                 : ops::expand(graph.reals({}, {0}), {2 * width});
    const std::vector<Value> bias = ops::split(biases, biases.dim(0), {width, width});
    const Value products =
        ops::matmul(in_order(x_, direction), ops::transpose(of_direction(node_.input(1), direction), {1, 0}));
    ops::Loop loop{.turns = x_.extent(0), .scanned = {add(products, bias[0])}};
    for (int64_t k = 0; k < kind_.states; ++k) {
      const std::optional<Value> given = node_.optional_input(5 + k);
      loop.carried.push_back(
          ops::expand_to(given ? of_direction(time_first(*given), direction) : graph.reals({}, {0}),
                         {x_.extent(1).size(), weights.shape[0]}));
    }
    const std::optional<Value> peepholes = kind_.states > 1 && node_.optional_input(7)
                                               ? std::optional(of_direction(node_.input(7), direction))
                                               : std::nullopt;
    return ops::loop(graph, loop, [&](const ops::Turn& turn) {
      GraphBuilder& body = turn.body;
      const size_t count = kind_.activations.size();
      ops::Outcome next{
          kind_.step({node_, turn.slices[0], body.capture(weights), body.capture(bias[1]),
                      peepholes ? std::optional(body.capture(*peepholes)) : std::nullopt,
                      std::span(activations_).subspan(direction * count, count), turn.carried})};
      next.stacked = {next.carried[0]};
      if (!lengths_) return next;
      const Value is_live = ops::unsqueeze(
          ops::zip(turn.number, ops::converted(body.capture(*lengths_), DType::I32), Op::Less), {1});
      next.stacked[0] = ops::where(is_live, next.carried[0], body.reals({}, {0}));
      for (int64_t k = 0; k < kind_.states; ++k)
        next.carried[k] = ops::where(is_live, next.carried[k], turn.carried[k]);
      return next;
    });
  }

  OnnxNode& node_;
  const CellKind& kind_;
  bool is_batch_first_;
  Value x_;
  std::optional<Value> lengths_;
  std::vector<bool> directions_;  // Whether each runs backwards.
  std::vector<Activation> activations_;
};

// Each head keeps a matrix, which decays, and to which each step adds the outer product of its key and value.
std::vector<Value> linear_attention(OnnxNode& node) {
  GraphBuilder& graph = node.graph();
  node.ignore("chunk_size");
  const auto [decays, corrects] =
      node.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}}});
  const int64_t heads =
      node.integer("v_num_heads", 0) != 0 ? node.integer("v_num_heads") : node.integer("kv_num_heads");
  // As [time, batch, the states' heads, those that share a state, size].
  const auto by_state = [&](const Value& x, int64_t own) {
    Value split = ops::transpose(ops::split_heads(x, own), {2, 0, 1, 3});
    require(heads > 0 && std::max(own, heads) % std::min(own, heads) == 0,
            "its numbers of heads do not divide each other");
    const Shape s = split.shape;
    if (own < heads) split = ops::expand(ops::unsqueeze(split, {3}), {s[0], s[1], own, heads / own, s[3]});
    return ops::reshape(split, {s[0], s[1], heads, std::max<int64_t>(own / heads, 1), s[3]});
  };
  const Value queries = by_state(node.input(0), node.integer("q_num_heads"));
  ops::Loop loop{.turns = queries.extent(0),
                 .scanned = {queries, by_state(node.input(1), node.integer("kv_num_heads")),
                             by_state(node.input(2), heads)}};
  if (decays) loop.scanned.push_back(by_state(node.input(4), heads));
  if (corrects) loop.scanned.push_back(by_state(node.input(5), node.input(5).shape[node.input(5).dim(-1)]));
  loop.carried = {
      ops::expand_to(node.optional_input(3).value_or(graph.reals({}, {0})),
                     {queries.extent(1).size(), heads, queries.shape[4], loop.scanned[2].shape[4]})};
  const double scale = node.real("scale", 0) != 0 ? node.real("scale") : 1 / std::sqrt(queries.shape[4]);
  const ops::Outcome outcome =
      ops::loop(graph, loop, [&, decays = decays, corrects = corrects](const ops::Turn& turn) {
        const auto column = [](const Value& row) { return ops::transpose(row, {0, 1, 3, 2}); };
        const Value& key = turn.slices[1];
        Value state =
            decays ? times(turn.carried[0], ops::map(column(turn.slices[3]), Op::Exp)) : turn.carried[0];
        const Value value =
            corrects ? times(turn.slices.back(), ops::zip(turn.slices[2], ops::matmul(key, state), Op::Sub))
                     : turn.slices[2];
        state = add(state, times(column(key), value));
        ops::Outcome next{
            {state},
            {ops::map(ops::matmul(turn.slices[0], state), [&](const Expr& x) { return x * scale; })}};
        if (node.is_output_used(2)) next.stacked.push_back(state);
        return next;
      });
  const Value output = ops::transpose(outcome.stacked[0], {1, 0, 2, 3, 4});
  const Shape& s = output.shape;
  return {ops::reshape(output, {s[0], s[1], s[2] * s[3] * s[4]}), outcome.carried[0],
          ops::transpose(outcome.stacked.back(), {1, 0, 2, 3, 4})};
}

std::vector<Value> causal_convolution(OnnxNode& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  require(x.rank() == 3 && weights.rank() == 3, "it takes data and weights of 3 dimensions");
  const ops::Windows windows = ops::make_windows(x, {weights.shape[2]}, {1}, {node.integer("dilation", 1)});
  const int64_t history = windows[0].span() - 1;
  const Value past = ops::expand_to(node.optional_input(3).value_or(node.graph().reals({}, {0})),
                                    {x.extent(0).size(), x.shape[1], history});
  const Value all = ops::concatenate({past, x}, 2);
  const Value sums =
      x.elements() == 0 ? x : ops::convolution(all, weights, node.optional_input(2), windows, x.shape[1]);
  node.optional_input(2);
  const bool gates = node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  return {gates ? times(sums, ops::map(sums, Op::Sigmoid)) : sums,
          ops::slice_between(all, 2, x.extent(2).size(), all.extent(2).size())};
}

}  // namespace

void add_recurrent(OnnxOperators& table) {
  table.begin_family("Recurrent layers");
  for (const auto& [name, kind] :
       std::map<std::string, CellKind>{{"RNN", {1, 1, {"Tanh"}, rnn_cell}},
                                       {"GRU", {3, 1, {"Sigmoid", "Tanh"}, gru_cell}},
                                       {"LSTM", {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_cell}}})
    table.add(name, [kind = kind](OnnxNode& node) { return RecurrentLayer(node, kind).lower(); });
  table.add("LinearAttention", linear_attention);
  table.add("CausalConvWithState", causal_convolution);
}

}  // namespace hone
