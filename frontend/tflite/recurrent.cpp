// Lowers TFLite's recurrent layers, whose states are variables. On integers they round as its kernels do.
#include <cmath>

#include "frontend/ops/control.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/tflite/approximations.h"
#include "frontend/tflite/gate_tables.h"
#include "frontend/tflite/quantized.h"

namespace hone {
namespace {

// The numbers of an LSTM's inputs. The first of each four is for the input gate, which may be left out.
constexpr size_t kInputWeights = 1;
constexpr size_t kRecurrentWeights = 5;
constexpr size_t kPeepholes = 9;  // Of three; the new cell has none.
constexpr size_t kBiases = 12;
constexpr size_t kProjection = 16;
constexpr size_t kOutputState = 18;
constexpr size_t kCellState = 19;
constexpr size_t kNormalizations = 20;
enum Gate : uint8_t { kInputGate, kForgetGate, kNewCell, kOutputGate };

// A gate's sum is an int16 with 3 bits before the point.
constexpr int kGateIntegerBits = 3;
constexpr int kFractionBits = 15;

Value add(const Value& a, const std::optional<Value>& b) {
  return b ? ops::zip(a, *b, Op::Add) : a;
}

Value times(const Value& a, const Value& b) {
  return ops::zip(a, b, Op::Mul);
}

Value times_rows_of(const Value& x, const Value& weights) {
  return ops::matmul(x, ops::transpose(weights, {1, 0}));
}

Value clipped(const Value& x, const Expr& most) {
  return ops::map(x, [&](const Expr& value) { return clamp(value, -most, most); });
}

Value as_int16(const Value& x) {
  return ops::map(x, [](const Expr& value) { return clamp(value, INT16_MIN, INT16_MAX); });
}

// Runs `step` over time. It takes a slice of `from_input` and the states, and gives the next states, of which
// the first is the output. The results are the outputs, and then the last states.
using Step = std::function<std::vector<Value>(const Value& from_input, const std::vector<Value>& states)>;
std::vector<Value> over_time(const Value& from_input, bool is_time_major, const std::vector<Value>& states,
                             const Step& step) {
  const bool is_sequence = from_input.rank() == 3;
  const auto turned = [&](const Value& x) { return is_time_major ? x : ops::transpose(x, {1, 0, 2}); };
  const Value steps = is_sequence ? turned(from_input) : ops::unsqueeze(from_input, {0});
  ops::Outcome outcome =
      ops::loop(*steps.graph, {.turns = steps.extent(0), .carried = states, .scanned = {steps}},
                [&](const ops::Turn& turn) {
                  const std::vector<Value> next = step(turn.slices[0], turn.carried);
                  return ops::Outcome{next, {next[0]}};
                });
  outcome.carried.insert(outcome.carried.begin(),
                         is_sequence ? turned(outcome.stacked[0]) : outcome.carried[0]);
  return outcome.carried;
}

std::vector<Value> rnn(const TfliteCall& call, tfl::Activation activation, bool is_time_major) {
  return over_time(
      add(times_rows_of(call.input(0), call.input(1)), call.input(3)), is_time_major, {call.input(4)},
      [&](const Value& from_input, const std::vector<Value>& states) {
        return std::vector{call.activated(
            add(times_rows_of(states[0], from_input.graph->capture(call.input(2))), from_input), activation)};
      });
}

// The gates' weights are joined, so that each step has one product.
class Lstm {
 public:
  template <typename Options>
  Lstm(const TfliteCall& call, const Options& options)
      : call_(call),
        activation_(options.activation()),
        cell_clip_(options.cell_clip()),
        projection_clip_(options.projection_clip()),
        first_gate_(call.optional_input(kInputWeights) ? kInputGate : kForgetGate),
        cells_(call.input(kCellState).shape[call.input(kCellState).dim(-1)]) {}

  std::vector<Value> run(bool is_time_major) const {
    const std::vector<Value> states{call_.input(kOutputState), call_.input(kCellState)};
    if (!call_.is_quantized()) {
      const Value products = times_rows_of(call_.input(0), joined(kInputWeights));
      return over_time(normalizes() ? products : add(products, joined(kBiases)), is_time_major, states,
                       std::bind_front(&Lstm::float_step, this));
    }
    require(!normalizes() && !call_.optional_input(kPeepholes + 1) && call_.inner_scalings.size() == 5 &&
                call_.inner_scalings[4] && call_.input(0).dtype == DType::I8 && states[1].dtype == DType::I16,
            "on integers it takes int8 with a cell of int16, and no peepholes or normalisation");
    return over_time(gate_sums(call_.input(0), 0, kInputWeights, joined(kBiases)), is_time_major, states,
                     std::bind_front(&Lstm::integer_step, this));
  }

 private:
  bool normalizes() const { return call_.optional_input(kNormalizations + kForgetGate).has_value(); }

  Value joined(size_t first) const {
    std::vector<Value> parts;
    for (size_t gate = first_gate_; gate <= kOutputGate; ++gate) parts.push_back(call_.input(first + gate));
    return ops::concatenate(parts, 0);
  }

  Value part_for(const Value& sums, Gate gate) const {
    return ops::slice(sums, sums.dim(-1), (gate - first_gate_) * cells_, (gate - first_gate_ + 1) * cells_);
  }

  std::vector<Value> float_step(const Value& from_input, const std::vector<Value>& states) const {
    GraphBuilder& body = *from_input.graph;
    const auto input = [&](size_t number) {
      return call_.optional_input(number) ? std::optional(body.capture(call_.input(number))) : std::nullopt;
    };
    const Value sums = add(times_rows_of(states[0], body.capture(joined(kRecurrentWeights))), from_input);
    const auto gate = [&](Gate which, const Value& cell) {
      Value sum = part_for(sums, which);
      if (const std::optional<Value> peephole =
              which == kNewCell ? std::nullopt : input(kPeepholes + std::min<size_t>(which, 2)))
        sum = add(sum, times(*peephole, cell));
      if (normalizes())
        sum = add(times(ops::standardize(sum, {-1}, 1e-8).result,
                        body.capture(call_.input(kNormalizations + which))),
                  input(kBiases + which));
      return which == kNewCell ? call_.activated(sum, activation_) : ops::map(sum, Op::Sigmoid);
    };
    const Value retained = gate(kForgetGate, states[1]);
    const Value admitted = first_gate_ == kInputGate
                               ? gate(kInputGate, states[1])
                               : ops::map(retained, [](const Expr& share) { return 1 - share; });
    Value cell = add(times(retained, states[1]), times(admitted, gate(kNewCell, states[1])));
    if (cell_clip_ > 0) cell = clipped(cell, cell_clip_);
    Value output = times(gate(kOutputGate, cell), call_.activated(cell, activation_));
    if (const std::optional<Value> projection = input(kProjection)) {
      output = add(times_rows_of(output, *projection), input(kProjection + 1));
      if (projection_clip_ > 0) output = clipped(output, projection_clip_);
    }
    return {output, cell};
  }

  // The products of one side, in the gates' own scale. `data` is the input whose scaling `x` has.
  Value gate_sums(const Value& x, size_t data, size_t first_weights, const std::optional<Value>& bias) const {
    std::vector<double> factors;
    for (size_t gate = first_gate_; gate <= kOutputGate; ++gate)
      factors.insert(
          factors.end(), cells_,
          std::ldexp(call_.scaling(first_weights + gate).only_scale() * call_.scaling(data).only_scale(),
                     kFractionBits - kGateIntegerBits));
    GraphBuilder& graph = *x.graph;
    return ops::rescale(
        ops::integer_matmul(x, graph.capture(call_.scaling(data).zero_point),
                            ops::transpose(graph.capture(joined(first_weights)), {1, 0}), bias),
        factors);
  }

  std::vector<Value> integer_step(const Value& from_input, const std::vector<Value>& states) const {
    const float cell_scale = call_.scaling(kCellState).only_scale();
    const int cell_bits = kFractionBits + exponent_of(cell_scale).value_or(0);
    require(cell_bits >= 0 && cell_bits <= 6, "its cell's scale must be a power of two, from 2^-15 to 2^-9");
    const Value sums = as_int16(
        add(gate_sums(states[0], kOutputState, kRecurrentWeights, std::nullopt), as_int16(from_input)));
    const auto gate = [&](Gate which) {
      return (which == kNewCell ? gate_tanh : gate_sigmoid)(part_for(sums, which), kGateIntegerBits);
    };
    const auto product = [](const Value& a, const Value& b, int shift) {
      return ops::zip(a, b,
                      [&](const Expr& x, const Expr& y) { return shift_round(ops::product(x, y), shift); });
    };
    const Value retained = gate(kForgetGate);
    const Value admitted = first_gate_ == kInputGate
                               ? gate(kInputGate)
                               : ops::map(retained, [](const Expr& share) { return INT16_MAX - share; });
    Value cell = as_int16(add(product(retained, states[1], kFractionBits),
                              product(admitted, gate(kNewCell), kFractionBits + cell_bits)));
    if (cell_clip_ > 0)
      cell = clipped(cell, static_cast<int>(std::min<float>(cell_clip_ / cell_scale, INT16_MAX)));

    GraphBuilder& body = *sums.graph;
    const ops::Scaling& hidden = call_.inner_scalings[4].value();
    const Value hidden_zero = body.capture(hidden.zero_point);
    const auto to_hidden = static_cast<float>(std::ldexp(1.0, -kFractionBits) / hidden.only_scale() *
                                              std::ldexp(1.0, -kFractionBits));
    const Value output =
        ops::offset_and_clamp(ops::rescale(times(gate(kOutputGate), gate_tanh(cell, cell_bits)), {to_hidden}),
                              hidden_zero, limits_of(DType::I8));
    return {call_.optional_input(kProjection) ? projected(output, hidden_zero, hidden.only_scale()) : output,
            ops::converted(cell, DType::I16)};
  }

  Value projected(const Value& x, const Value& zero_point, float scale) const {
    GraphBuilder& body = *x.graph;
    const std::optional<Value> bias = call_.optional_input(kProjection + 1);
    const Value sums =
        ops::integer_matmul(x, zero_point, ops::transpose(body.capture(call_.input(kProjection)), {1, 0}),
                            bias ? std::optional(body.capture(*bias)) : std::nullopt);
    const ops::Scaling& state = call_.scaling(kOutputState);
    const auto most = static_cast<int>(std::min<float>(projection_clip_ / state.only_scale(), INT8_MAX));
    return ops::offset_and_clamp(
        ops::rescale(sums, {call_.scaling(kProjection).only_scale() * scale / state.only_scale()}),
        body.capture(state.zero_point), most > 0 ? Interval{-most, most} : limits_of(DType::I8));
  }

  const TfliteCall& call_;
  tfl::Activation activation_;
  float cell_clip_;
  float projection_clip_;
  Gate first_gate_;
  int64_t cells_;
};

// Each filter keeps its latest features, and weighs them over time. A unit sums `rank` filters.
std::vector<Value> svdf(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_Svdf());
  const Value x = ops::fixed(call.input(0));
  const Value over_time = call.input(2);
  const Value state = call.input(4);
  require(x.rank() == 2 && over_time.rank() == 2 && options.rank() > 0,
          "it takes matrices, and a positive rank");
  const Value weights = ops::transpose(call.input(1), {1, 0});
  const auto scale = [&](size_t number) { return call.scaling(number).only_scale(); };
  const Value features =
      call.is_quantized()
          ? ops::offset_and_clamp(
                ops::rescale(ops::integer_matmul(x, call.scaling(0).zero_point, weights, std::nullopt),
                             {scale(0) * scale(1) / scale(4)}),
                call.scaling(4).zero_point, limits_of(state.dtype))
          : ops::matmul(x, weights);
  const Value older = ops::slice(ops::reshape(state, {x.shape[0], over_time.shape[0], over_time.shape[1]}), 2,
                                 1, over_time.shape[1]);
  const Value next = ops::concatenate({older, ops::unsqueeze(features, {2})}, 2);
  const Value terms = ops::zip(call.is_quantized() ? ops::centred(next, call.scaling(4).zero_point) : next,
                               over_time, ops::product);
  const Value sums =
      add(ops::squeeze(
              ops::reduce(Reduce::Sum,
                          ops::reshape(terms, {x.shape[0], -1, options.rank() * over_time.shape[1]}), {2}),
              {2}),
          call.optional_input(3));
  return {
      call.is_quantized()
          ? to_output(call, ops::rescale(sums, {scale(4) * scale(2) / call.output_scaling().only_scale()}))
          : call.activated(sums, options.activation()),
      ops::reshape(next, state.shape)};
}

}  // namespace

void add_recurrent(TfliteOperators& table) {
  table.begin_family("Recurrent layers");
  table.add("RNN", [](const TfliteCall& call) {
    return rnn(call, or_defaults(call.op.options_as_Rnn()).activation(), true);
  });
  table.add("UNIDIRECTIONAL_SEQUENCE_RNN", [](const TfliteCall& call) {
    const auto& options = or_defaults(call.op.options_as_SequenceRnn());
    return rnn(call, options.activation(), options.is_time_major());
  });
  table.add(
      "LSTM",
      [](const TfliteCall& call) {
        const auto& options = or_defaults(call.op.options_as_Lstm());
        require(options.kernel() == 0, "only its full kernel is supported");
        return Lstm(call, options).run(true);
      },
      "the full kernel");
  table.add(
      "UNIDIRECTIONAL_SEQUENCE_LSTM",
      [](const TfliteCall& call) {
        const auto& options = or_defaults(call.op.options_as_SequenceLstm());
        require(!options.is_diagonal(), "diagonal recurrent weights are not supported");
        return Lstm(call, options).run(options.is_time_major());
      },
      "in int8, no peepholes or normalisation");
  table.add("SVDF", svdf);
}

}  // namespace hone
