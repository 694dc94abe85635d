// hone validate
#include <algorithm>

#include "frontend/arrays/tensor_files.h"
#include "frontend/input.h"
#include "support/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/comparison.h"
#include "tools/cli/format.h"
#include "tuner/verify/test_inputs.h"

namespace hone {
namespace {

std::vector<std::string> inputs_of(const AddTask& tensors, const Task& task) {
  std::vector<std::string> inputs;
  for (const Tensor& input : task.at(task.inputs()))
    inputs.push_back(elements_of(tensors.inputs[inputs.size()], input.dtype));
  return inputs;
}

void require_same_tensors(const Graph& graph, const Task& compiled, const Options& options) {
  const auto is_same = [&](int position, const Tensor& tensor) {
    return graph.tensor(position).shape == tensor.shape && graph.tensor(position).dtype == tensor.dtype;
  };
  if (!std::ranges::equal(graph.inputs, compiled.at(compiled.inputs()), is_same) ||
      !std::ranges::equal(graph.outputs, compiled.at(compiled.outputs()), is_same)) {
    throw InputError("{} was not compiled from {}: their inputs or outputs differ; compile it again",
                     options.folder, options.input);
  }
}

class Validation {
 public:
  explicit Validation(const Options& options) : options_(options), folder_(options) {}

  Result run() {
    if (folder_.manifest().signature) {
      check_model();
    } else {
      check_tasks();
    }
    result_.json["passed"] = passed_;
    result_.text = format_table("<>>>>><", rows_) +
                   fmt::format("\n{} {}.\n", passed_ ? "Matches" : "Does not match",
                               options_.expected.empty() ? "the evaluator" : "the expected files");
    result_.error = fmt::to_string(fmt::join(faults_, "; "));
    result_.exit_status = passed_ ? 0 : kExitFailed;
    return std::move(result_);
  }

 private:
  void check_model() {
    const Manifest& manifest = folder_.manifest();
    const ListedTask entry = folder_.only_entry();
    if (!is_model_file(options_.input))
      throw InputError("{} holds a model; give its .onnx or .tflite file", options_.folder);
    ImportOptions import{parse_shapes(options_.shapes),
                         options_.signature.empty() ? manifest.chosen_signature : options_.signature};
    const Task& signature = entry.task.value();
    for (const Tensor& input :
         options_.shapes.empty() ? signature.at(signature.inputs()) : std::vector<Tensor>())
      import.shapes[input.name] = input.shape;
    check(entry, load_graph(options_.input, import));
  }

  void check_tasks() {
    const std::vector<ListedTask> sources =
        load_workload(options_.input, {parse_shapes(options_.shapes)}).tasks;
    const bool has_files = !options_.tensors.empty() || !options_.expected.empty();
    for (const ListedTask& entry : has_files ? std::vector{folder_.only_entry()} : folder_.manifest().tasks) {
      const auto source = std::ranges::find(sources, entry.index, &ListedTask::index);
      if (source == sources.end() || !source->task)
        throw InputError("{} has no task {}; give the file that was compiled", options_.input, entry.index);
      check(entry, graph_of(*source->task));
    }
  }

  void check(const ListedTask& entry, const Graph& graph) {
    const Task& task = entry.task.value();
    require_same_tensors(graph, task, options_);
    if (!options_.tensors.empty() || !options_.expected.empty()) {
      ask(entry, graph, question_from_files(task), "");
      return;
    }

    std::vector<Tensor> expressions;
    for (const Node& node : graph.nodes) expressions.push_back(node.tensor);
    const AddTask noise = noise_for(task, expressions, graph.inputs, options_.seed);
    const Question usual{.inputs = inputs_of(noise, task), .wants_layers = options_.layers};
    ask(entry, graph, usual, "");
    // Halves would overflow. And a fault that noise shows is in no need of more proof.
    if (task.precision != Precision::Fp32 || !passed_) return;
    for (const Stress stress : {Stress::Bright, Stress::Flat}) {
      const Question hard{.inputs = inputs_of(stressed(noise, task, stress), task), .is_stress = true};
      if (hard.inputs != usual.inputs) ask(entry, graph, hard, to_text(stress));
    }
  }

  Question question_from_files(const Task& task) const {
    if (options_.tensors.empty() && !task.inputs().empty())
      throw InputError("--expected needs the --inputs that give those outputs");
    Question question{.inputs = read_tensor_files(options_.tensors, task.at(task.inputs()), "it takes"),
                      .wants_layers = options_.layers};
    std::vector<Tensor> outputs = task.at(task.outputs());
    for (Tensor& output : outputs) output.strides.clear();
    if (!options_.expected.empty())
      question.expected = read_tensor_files(options_.expected, outputs, "it gives");
    return question;
  }

  // `stress` names the inputs, unless they are the usual ones.
  void ask(const ListedTask& entry, const Graph& graph, const Question& question, std::string_view stress) {
    const Comparison comparison = compare(folder_, entry, graph, question);
    for (const TensorCheck& checked : question.wants_layers ? comparison.layers : std::vector<TensorCheck>())
      report("layers", graph.tensor(checked.position).name, abbreviated(graph.tensor(checked.position).name),
             checked);

    bool has_fault = false;
    for (const TensorCheck& checked : comparison.outputs) {
      const std::string& name = graph.tensor(checked.position).name;
      const std::string label = entry.index > 0 ? fmt::format("task {}: {}", entry.index, name) : name;
      const std::string on = stress.empty() ? "" : fmt::format(" on {} inputs", stress);
      Json& reported = report(stress.empty() ? "outputs" : "stress", name, abbreviated(label) + on, checked);
      if (entry.index > 0) reported["task"] = entry.index;
      if (!stress.empty()) reported["inputs"] = stress;
      if (checked.agreement.passed) continue;
      has_fault = true;
      faults_.push_back(
          checked.agreement.max_steps
              ? fmt::format("'{}' is off by {:.3g} step(s){}", label, *checked.agreement.max_steps, on)
              : fmt::format("'{}' is off by {:.2g} of its largest value{}", label,
                            checked.agreement.relative_error, on));
    }
    const bool has_inner_fault = question.wants_layers && comparison.first_departure &&
                                 graph.tensor(comparison.first_departure->position).role != Role::Output;
    if (!has_fault && !has_inner_fault) return;
    passed_ = false;
    if (entry.index > 0 || result_.json.contains("first_departure")) return;
    if (comparison.first_departure) {
      blame(graph, *comparison.first_departure);
    } else {
      faults_.emplace_back("no inner tensor departs from the evaluator");
    }
  }

  // Tensors within a step cannot be seen, so any of its layers up to this one may be at fault.
  void blame(const Graph& graph, const TensorCheck& checked) {
    const Node& node = graph.nodes[checked.position];
    const Layer layer = node.layer < 0 ? Layer{node.tensor.name, "copy"} : graph.layers[node.layer];
    std::vector<Layer> fused;
    for (const CompiledStep& step : folder_.manifest().steps) {
      const auto own = std::ranges::find(step.layers, layer.name, &Layer::name);
      if (own != step.layers.end()) fused.assign(step.layers.begin(), own);
    }
    result_.json["first_departure"] = {{"layer", layer.name},
                                       {"op", layer.op},
                                       {"tensor", node.tensor.name},
                                       {"relative_error", checked.agreement.relative_error},
                                       {"fused_with", to_json(fused)}};
    std::string fault = fmt::format("the first layer that departs from the evaluator is '{}' ({}), by {:.2g}",
                                    layer.name, layer.op, checked.agreement.relative_error);
    for (const Layer& each : fused)
      fault +=
          fmt::format("{} '{}' ({})", &each == fused.data() ? "; it is fused with" : ",", each.name, each.op);
    faults_.push_back(std::move(fault));
  }

  Json& report(const char* list, const std::string& name, const std::string& label,
               const TensorCheck& checked) {
    constexpr double kAllZeros = 1e20;  // Then there is no largest value to compare with.
    const Agreement& agreement = checked.agreement;
    const std::string_view verdict = checked.is_ill_conditioned ? "ill-conditioned" : "";
    rows_.push_back(
        {label, fmt::format("{:.2e}", agreement.max_error),
         agreement.relative_error < kAllZeros ? fmt::format("{:.2e}", agreement.relative_error) : "-",
         agreement.max_steps ? fmt::format("{:.3g}", *agreement.max_steps) : "-",
         fmt::format("{:.7f}", agreement.cosine), fmt::format("{:.1f} dB", agreement.sqnr_db),
         std::string(agreement.passed ? verdict : "differs")});
    return result_.json[list].emplace_back(
        Json{{"name", name},
             {"max_error", agreement.max_error},
             {"relative_error", agreement.relative_error},
             {"max_steps", agreement.max_steps ? Json(*agreement.max_steps) : Json()},
             {"cosine", agreement.cosine},
             {"sqnr_db", agreement.sqnr_db},
             {"passed", agreement.passed},
             {"ill_conditioned", checked.is_ill_conditioned}});
  }

  const Options& options_;
  CompiledFolder folder_;
  Result result_;
  bool passed_ = true;
  std::vector<Row> rows_{{"tensor", "max error", "of largest", "steps", "cosine", "SQNR", ""}};
  std::vector<std::string> faults_;
};

}  // namespace

Result validate_library(const Options& options) {
  return Validation(options).run();
}

}  // namespace hone
