#include "driver/comparison.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <ranges>

#include "ir/evaluation/exactness.h"
#include "ir/evaluation/graph_evaluator.h"
#include "ir/evaluation/scalar.h"
#include "ir/precision.h"

namespace hone {
namespace {

// The library's inner tensors, fetched step by step as the evaluator gets to them.
class InnerTensors {
 public:
  explicit InnerTensors(CompiledFolder& folder) : folder_(folder) {
    const std::vector<CompiledStep>& steps = folder.manifest().steps;
    for (size_t number = 0; number < steps.size(); ++number) {
      for (const InnerTensor& inner : steps[number].tensors)
        places_[inner.tensor.name] = {number, &inner.tensor};
    }
  }

  // Nothing for a tensor that fusion keeps out of memory.
  std::optional<std::string> take(const Tensor& wanted) {
    const auto found = places_.find(wanted.name);
    if (found == places_.end() || wanted.role == Role::Output) return std::nullopt;
    const auto [step, seen] = found->second;
    if (seen->shape != wanted.shape || seen->dtype != wanted.dtype) return std::nullopt;
    for (; next_step_ <= step; ++next_step_) {
      std::vector<std::string> values = folder_.run_step(next_step_);
      for (size_t k = 0; k < values.size(); ++k)
        fetched_[folder_.manifest().steps[next_step_].tensors[k].tensor.name] = std::move(values[k]);
    }
    return std::move(fetched_.extract(wanted.name).mapped());
  }

 private:
  CompiledFolder& folder_;
  std::map<std::string, std::pair<size_t, const Tensor*>> places_;
  std::map<std::string, std::string> fetched_;
  size_t next_step_ = 0;
};

// A mask makes -infinity on purpose.
bool has_overflow(const Tensor& stage, std::string_view values) {
  for (size_t place = 0; is_float(stage.dtype) && place < values.size(); place += bytes_of(stage.dtype)) {
    if (!(load_scalar(stage.dtype, &values[place]).real < HUGE_VAL)) return true;
  }
  return false;
}

// Outputs of different shapes do not agree at all.
Agreement agreement_of(const RunOutput& got, const RunOutput& wanted, Tensor tensor, Tolerance tolerance) {
  if (got.shape != wanted.shape)
    return {.max_error = FLT_MAX, .relative_error = FLT_MAX, .rms_error = FLT_MAX, .cosine = 0};
  tensor.shape = got.shape;
  return agreement_of(got.elements, wanted.elements, tensor, tolerance);
}

// One walk through the graph. With more evaluators than the exact one, it finds what float32 can reach.
class Walk {
 public:
  Walk(CompiledFolder& folder, const Graph& graph, const Question& question, Precision precision,
       bool uses_jitter)
      : graph_(graph),
        question_(question),
        inner_(folder),
        share_(error_bound(precision)),
        compares_layers_(question.wants_layers || uses_jitter),
        is_inexact_(graph.nodes.size()) {
    std::vector<Bytes> inputs;
    for (const std::string& input : question.inputs)
      inputs.push_back(std::make_shared<const std::string>(input));
    evaluators_.emplace_back(graph, inputs, Jitter::None, question.sizes);
    // A quantized model is held to its steps, unless the inputs are all ties.
    const bool is_quantized = std::ranges::any_of(
        graph.nodes, [](const Node& node) { return node.tensor.quantization.has_value(); });
    if (!uses_jitter || (is_quantized && !question.is_stress)) return;
    for (const Jitter jitter : {Jitter::OneWay, Jitter::OtherWay})
      evaluators_.emplace_back(graph, inputs, jitter, question.sizes);
  }

  Comparison run(const std::vector<RunOutput>& outputs) {
    const std::vector<int> stages = evaluators_[0].stages();
    double all_work = 0;
    for (const int position : stages) all_work += static_cast<double>(graph_.tensor(position).iterations());
    double work_done = 0;
    for (const int position : stages) {
      question_.on_progress(work_done / all_work);
      work_done += static_cast<double>(graph_.tensor(position).iterations());
      evaluate(position);
      if (graph_.tensor(position).role == Role::Output) {
        add_output(position, outputs[result_.outputs.size()]);
      } else {
        add_inner(position);
      }
    }
    return std::move(result_);
  }

 private:
  void evaluate(int position) {
    const Tensor& stage = graph_.tensor(position);
    values_.clear();
    const Node& node = graph_.nodes[position];
    for (GraphEvaluator& evaluator : evaluators_) values_.push_back(evaluator.evaluate(position));
    is_inexact_[position] =
        rounds_freely(stage) || (node.call && !node.call->bodies.empty()) ||
        std::ranges::any_of(operands_of(node), [&](int operand) { return is_inexact_[operand]; });
    has_overflowed_ = has_overflowed_ || (question_.is_stress && has_overflow(stage, *values_[0]));
    const auto next_shape = graph_.output_shapes.find(static_cast<int>(result_.outputs.size()));
    if (next_shape != graph_.output_shapes.end() && next_shape->second == position) shapes_ = values_;
  }

  // The current stage by one evaluator, cut to its true shape if it is an output that has one.
  RunOutput evaluated(int position, size_t number) const {
    const Tensor& stage = graph_.tensor(position);
    RunOutput own{stage.shape, *values_[number]};
    for (size_t dim = 0; dim < stage.open_dims.size(); ++dim)
      own.shape[dim] = load_scalar(DType::I32, &(*shapes_[number])[dim * bytes_of(DType::I32)]).integer;
    own.elements.resize(element_count(own.shape) * bytes_of(stage.dtype));
    return own;
  }

  TensorCheck judge(int position, const RunOutput& got, const RunOutput& wanted,
                    bool may_be_a_step_off) const {
    Tensor stage = graph_.tensor(position);
    // As where the scale is only known in the run.
    if (is_narrow(stage.dtype) && is_inexact_[position] && !stage.quantization) stage.quantization.emplace();
    TensorCheck check{position, agreement_of(got, wanted, stage, {share_, may_be_a_step_off ? 1 : 0})};
    if (check.agreement.passed) return check;
    // By both measures, so that one element that flips at a threshold excuses no other.
    const auto explains = [&](size_t number) {
      const Agreement moved = agreement_of(evaluated(position, number), evaluated(position, 0), stage, {});
      return check.agreement.max_error <= kTimesJitter * moved.max_error &&
             check.agreement.rms_error <= kTimesJitter * moved.rms_error;
    };
    check.agreement.passed = check.is_ill_conditioned =
        has_overflowed_ || std::ranges::any_of(std::views::iota(size_t{1}, values_.size()), explains);
    return check;
  }

  TensorCheck against_evaluator(int position, const RunOutput& got) {
    const TensorCheck check = judge(position, got, evaluated(position, 0), is_inexact_[position]);
    if (!check.agreement.passed && !result_.first_departure) result_.first_departure = check;
    return check;
  }

  void add_output(int position, const RunOutput& got) {
    const TensorCheck own = against_evaluator(position, got);
    result_.outputs.push_back(question_.expected.empty()
                                  ? own
                                  : judge(position, got, question_.expected[result_.outputs.size()], true));
  }

  void add_inner(int position) {
    const Tensor& stage = graph_.tensor(position);
    const bool may_flip =
        is_inexact_[position] && !is_float(stage.dtype) && (stage.quantization || is_narrow(stage.dtype));
    std::optional<std::string> got = compares_layers_ || may_flip ? inner_.take(stage) : std::nullopt;
    if (!got) return;
    result_.layers.push_back(against_evaluator(position, {stage.shape, *got}));
    if (!may_flip || !result_.layers.back().agreement.passed) return;
    // Floats near a tie may be quantized either way, and later layers would magnify that step. So the
    // evaluators go on from the library's choice.
    const Bytes chosen = std::make_shared<const std::string>(*std::move(got));
    for (GraphEvaluator& evaluator : evaluators_) evaluator.replace(position, chosen);
    is_inexact_[position] = false;
  }

  const Graph& graph_;
  const Question& question_;
  InnerTensors inner_;
  double share_;
  bool compares_layers_;
  std::vector<bool> is_inexact_;            // For each node, whether floats that round freely lead to it.
  std::vector<GraphEvaluator> evaluators_;  // The exact one first.
  std::vector<Bytes> values_;               // Of the current stage, by each.
  std::vector<Bytes> shapes_;               // Of the next output, by each.
  bool has_overflowed_ = false;
  Comparison result_;
};

}  // namespace

bool all_pass(const std::vector<TensorCheck>& checks) {
  return std::ranges::all_of(checks, [](const TensorCheck& check) { return check.agreement.passed; });
}

Comparison compare(CompiledFolder& folder, const ListedTask& entry, const Graph& graph,
                   const Question& question) {
  const Precision precision = entry.task.value().precision;
  folder.bind(entry, question.inputs, question.sizes);
  const std::vector<RunOutput> got = folder.run();

  Comparison quick;
  if (question.expected.empty() || question.wants_layers) {
    quick = Walk(folder, graph, question, precision, false).run(got);
  } else {
    for (size_t k = 0; k < got.size(); ++k) {
      quick.outputs.push_back(
          {graph.outputs[k], agreement_of(got[k], question.expected[k], graph.tensor(graph.outputs[k]),
                                          {error_bound(precision), 1})});
    }
  }
  if (all_pass(quick.outputs) && (!question.wants_layers || all_pass(quick.layers))) return quick;
  return Walk(folder, graph, question, precision, true).run(got);
}

}  // namespace hone
