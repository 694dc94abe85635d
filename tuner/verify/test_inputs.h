// The inputs that kernels and models are checked on.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/evaluation/scalar.h"
#include "ir/task.h"
#include "rpc/protocol.h"

namespace hone {

// Noise around zero shows a wrong index, but hides a sum that loses its accuracy. These show it.
enum class Stress : uint8_t {
  Bright,  // Values with a large mean and little contrast, as of an overexposed picture.
  Flat,    // One value everywhere.
};

std::string_view to_text(Stress stress);

// Seeded inputs for `task`. Its masks and indices are told by `expressions`: its own tensors, or those of the
// model whose signature it is, with `positions` of its inputs among them.
AddTask noise_for(const Task& task, const std::vector<Tensor>& expressions, const std::vector<int>& positions,
                  uint64_t seed);

// The same tensors, with other values in the activations that are neither masks nor indices.
AddTask stressed(AddTask tensors, const Task& task, Stress stress);

// Shows `is_good` one set of inputs after another until it takes one: `samples`, if there are any, and then
// seeded values in ranges that the task suggests.
void try_inputs(const Task& task, const std::vector<Bytes>& samples,
                const std::function<bool(AddTask)>& is_good);

// An element of an input, as the runner fills it in.
Scalar element_of(const TensorSpec& spec, DType dtype, int64_t offset);
std::string elements_of(const TensorSpec& spec, DType dtype);

}  // namespace hone
