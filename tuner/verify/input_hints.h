// What expressions say of the values that their inputs take. Plain noise would test little of a kernel that
// takes indices, masks or thresholds: it seldom equals a given number, and may never pass a clamp's bound.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/task.h"

namespace hone {

// How to draw the values of one input.
struct InputHint {
  std::optional<ValueRange> whole_numbers;  // It is a mask or an index.
  std::optional<double> sought;             // It is tested for being this.
};

// For the activations among a task's or a model's tensors, by position.
std::map<int, InputHint> hints_in(const std::vector<Tensor>& tensors);

// The numbers beyond -1 to 1 that stages compare with, add or scale by: around these, results change. The
// nearest to zero come first.
std::vector<double> landmarks_in(const std::vector<Tensor>& tensors);

}  // namespace hone
