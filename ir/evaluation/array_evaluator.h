#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ir/task.h"

// The evaluator for whole tensors, which folds constants and checks whole models. It gives what evaluator.h
// gives, but works on strips of elements, so that a large layer takes seconds.
namespace hone {

struct Operand {
  std::string_view bytes;
  Shape strides;
};

// All elements of a stage, dense and row-major. `operand_of` is asked for each tensor that it reads. A read
// outside an operand gives 0.
std::string evaluate_stage(const Tensor& stage, const std::function<Operand(int tensor)>& operand_of);

// The elements of a tensor that has strides, dense and row-major.
std::string made_dense(const Tensor& tensor, std::string_view storage);

}  // namespace hone
