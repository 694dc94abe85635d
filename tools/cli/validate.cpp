// hone validate
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ir/exactness.h"
#include "ir/graph.h"
#include "ir/precision.h"
#include "ir/scalar.h"
#include "rpc/seeded.h"
#include "tools/cli/agreement.h"
#include "tools/cli/commands.h"
#include "tools/cli/compiled_folder.h"
#include "tools/cli/format.h"
#include "tools/cli/npy.h"

namespace hone {
namespace {

std::vector<std::string> seeded_inputs(const Task& task, uint64_t seed) {
  std::vector<std::string> inputs;
  const std::vector<Tensor> tensors = task.at(task.inputs());
  for (const TensorSpec& spec : describe_tensors(task, {-1, 1}, seed).inputs) {
    const DType dtype = tensors[inputs.size()].dtype;
    std::string& bytes = inputs.emplace_back(spec.elements * spec.element_bytes, '\0');
    for (int64_t k = 0; k < spec.elements; ++k) {
      const double value = seeded_value(spec, k);
      store_scalar(dtype, {value, spec.is_float ? 0 : static_cast<int64_t>(value)},
                   &bytes[k * spec.element_bytes]);
    }
  }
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

class Validation {
 public:
  explicit Validation(const Options& options) : options_(options), folder_(options) {}

  Result run() {
    const Manifest& manifest = folder_.manifest();
    if (manifest.signature) {
      const ListedTask entry = folder_.only_entry();
      if (!is_model_file(options_.input))
        throw InputError("{} holds a model; give its .onnx or .tflite file", options_.folder);
      InputShapes shapes;
      for (const Tensor& input : manifest.signature->at(manifest.signature->inputs()))
        shapes[input.name] = input.shape;
      check(entry,
            load_graph(options_.input, options_.shapes.empty() ? shapes : parse_shapes(options_.shapes)));
    } else {
      check_tasks();
    }

    const bool passed = faults_.empty();
    result_.json["passed"] = passed;
    result_.text = format_table("<>>>>><", rows_) +
                   fmt::format("\n{} {}.\n", passed ? "Matches" : "Does not match",
                               options_.expected.empty() ? "the evaluator" : "the expected files");
    result_.error = fmt::to_string(fmt::join(faults_, "; "));
    result_.exit_status = passed ? 0 : kExitFailed;
    return std::move(result_);
  }

 private:
  void check_tasks() {
    const std::vector<ListedTask> sources =
        load_workload(options_.input, parse_shapes(options_.shapes)).tasks;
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
    tolerance_ = error_bound(task.precision);
    const std::vector<std::string> inputs =
        options_.tensors.empty() ? seeded_inputs(task, options_.seed)
                                 : read_npy_files(options_.tensors, task.at(task.inputs()), "it takes");
    std::vector<Tensor> outputs = task.at(task.outputs());
    for (Tensor& output : outputs) output.strides.clear();
    std::vector<std::string> wanted;
    if (!options_.expected.empty()) {
      if (options_.tensors.size() != inputs.size())
        throw InputError("--expected needs the --inputs that give those outputs");
      wanted = read_npy_files(options_.expected, outputs, "it gives");
    }

    folder_.bind(entry, inputs);
    const std::vector<std::string> got = folder_.run();
    if (wanted.empty() || options_.layers) {
      std::vector<std::string> evaluated = evaluate(graph, inputs, options_.layers);
      if (wanted.empty()) wanted = std::move(evaluated);
    }
    const size_t faults_before = faults_.size();
    for (size_t k = 0; k < outputs.size(); ++k) {
      const std::string label =
          entry.index > 0 ? fmt::format("task {}: {}", entry.index, outputs[k].name) : outputs[k].name;
      const Agreement agreement =
          agreement_of(got[k], wanted[k], graph.tensor(graph.outputs[k]),
                       {tolerance_, !options_.expected.empty() || is_inexact_[graph.outputs[k]] ? 1 : 0});
      Json& reported = report("outputs", outputs[k].name, label, agreement);
      if (entry.index > 0) reported["task"] = entry.index;
      if (!agreement.passed)
        faults_.push_back(
            agreement.max_steps
                ? fmt::format("'{}' is off by {:.3g} step(s)", label, *agreement.max_steps)
                : fmt::format("'{}' is off by {:.2g} of its largest value", label, agreement.relative_error));
    }

    if (faults_.size() == faults_before || entry.index > 0) return;
    if (!options_.layers) evaluate(graph, inputs, true);
    if (!result_.json.contains("first_departure"))
      faults_.emplace_back("no inner tensor departs from the evaluator");
  }

  std::vector<std::string> evaluate(const Graph& graph, const std::vector<std::string>& inputs,
                                    bool compares_layers) {
    std::vector<Bytes> values;
    for (const std::string& input : inputs) values.push_back(std::make_shared<const std::string>(input));
    std::vector<std::string> outputs;
    InnerTensors inner(folder_);
    is_inexact_.assign(graph.nodes.size(), false);
    evaluate_graph(graph, values, [&](int position, Bytes& wanted) {
      const Tensor& stage = graph.tensor(position);
      is_inexact_[position] =
          rounds_freely(stage) ||
          std::ranges::any_of(operands_of(stage), [&](int operand) { return is_inexact_[operand]; });
      if (stage.role == Role::Output) outputs.push_back(*wanted);
      // Floats near a tie may be quantized either way, and later layers would magnify that step. So the
      // evaluator goes on from the library's choice.
      const bool may_flip = is_inexact_[position] && stage.quantization && !is_float(stage.dtype);
      std::optional<std::string> got = compares_layers || may_flip ? inner.take(stage) : std::nullopt;
      if (!got) return;
      const Agreement agreement =
          agreement_of(*got, *wanted, stage, {tolerance_, is_inexact_[position] ? 1 : 0});
      if (compares_layers) add_layer(stage.name, graph.layers[graph.nodes[position].layer], agreement);
      if (!may_flip || !agreement.passed) return;
      wanted = std::make_shared<const std::string>(*std::move(got));
      is_inexact_[position] = false;
    });
    return outputs;
  }

  void add_layer(const std::string& tensor, const Layer& layer, const Agreement& agreement) {
    if (options_.layers) report("layers", tensor, tensor, agreement);
    if (agreement.passed || result_.json.contains("first_departure")) return;
    result_.json["first_departure"] = {{"layer", layer.name},
                                       {"op", layer.op},
                                       {"tensor", tensor},
                                       {"relative_error", agreement.relative_error}};
    faults_.push_back(fmt::format("the first layer that departs from the evaluator is '{}' ({}), by {:.2g}",
                                  layer.name, layer.op, agreement.relative_error));
  }

  Json& report(const char* list, const std::string& name, const std::string& label,
               const Agreement& agreement) {
    const auto [max_error, relative_error, cosine, sqnr_db, max_steps, passed] = agreement;
    rows_.push_back({abbreviated(label), fmt::format("{:.2e}", max_error),
                     fmt::format("{:.2e}", relative_error),
                     max_steps ? fmt::format("{:.3g}", *max_steps) : "-", fmt::format("{:.7f}", cosine),
                     fmt::format("{:.1f} dB", sqnr_db), passed ? "" : "differs"});
    return result_.json[list].emplace_back(Json{{"name", name},
                                                {"max_error", max_error},
                                                {"relative_error", relative_error},
                                                {"max_steps", max_steps ? Json(*max_steps) : Json()},
                                                {"cosine", cosine},
                                                {"sqnr_db", sqnr_db},
                                                {"passed", passed}});
  }

  const Options& options_;
  CompiledFolder folder_;
  double tolerance_ = 0;          // Of the entry being checked.
  std::vector<bool> is_inexact_;  // For each node, whether floats that round freely lead to it.
  Result result_;
  std::vector<Row> rows_{{"tensor", "max error", "of largest", "steps", "cosine", "SQNR", ""}};
  std::vector<std::string> faults_;
};

}  // namespace

Result validate_library(const Options& options) {
  return Validation(options).run();
}

}  // namespace hone
