#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

// A model cut into tasks: which task runs when, and on which memory.
namespace hone {

struct Memory {
  enum class Kind : uint8_t { Input, Output, Constant, Arena };
  Kind kind = Kind::Arena;
  int number = 0;  // Among the inputs or the outputs.
  int64_t bytes = 0;
  Bytes data;  // Of a constant.
};

struct Address {
  int memory = 0;
  int64_t offset_bytes = 0;
};

// Where one of the model's own tensors can be seen, with its shape and strides in the model's order of
// dimensions.
struct Probe {
  Tensor tensor;
  Address address;
};

struct Step {
  size_t task = 0;                 // A position in the list.
  std::vector<Address> arguments;  // Its inputs, then its outputs.
  std::vector<Layer> layers;
  std::vector<Probe> probes;  // Valid right after this step.
};

struct Model {
  Task signature;  // Only inputs and outputs, without bodies, named as in the model.
  std::vector<Memory> memories;
  std::vector<Step> steps;
  bool is_quantized = false;
  std::vector<Layer> layers;     // All of the file's, in its order.
  std::string chosen_signature;  // As --signature gave it.
};

// What every command takes as its INPUT.
struct Workload {
  std::vector<ListedTask> tasks;
  std::optional<Model> model;        // Absent for a task list.
  std::vector<std::string> notices;  // As a graph's.
};

}  // namespace hone
