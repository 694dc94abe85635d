// Compares one run of a compiled library with the evaluator, or with given outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/native/compiled_folder.h"
#include "driver/agreement.h"
#include "ir/graph.h"

namespace hone {

struct Question {
  std::vector<std::string> inputs;
  NamedSizes sizes;
  std::vector<RunOutput> expected;  // In place of the evaluator's outputs, if there are any.
  bool wants_layers = false;
  // The inputs were made up to be hard, so the model may well overflow on them, or meet many ties.
  bool is_stress = false;
  // Told now and then which share of the evaluator's work is done.
  std::function<void(double)> on_progress = [](double) {};
};

struct TensorCheck {
  int position = 0;  // In the graph.
  Agreement agreement;
  bool is_ill_conditioned =
      false;  // It passed only because float32 can do no better; see ir/evaluation/jitter.h.
};

bool all_pass(const std::vector<TensorCheck>& checks);

struct Comparison {
  std::vector<TensorCheck> outputs;
  std::vector<TensorCheck> layers;             // The inner tensors, if they were wanted or an output failed.
  std::optional<TensorCheck> first_departure;  // From the evaluator, among the inner tensors and outputs.
};

// `entry` is in `folder`, and was compiled from `graph`.
Comparison compare(CompiledFolder& folder, const ListedTask& entry, const Graph& graph,
                   const Question& question);

}  // namespace hone
