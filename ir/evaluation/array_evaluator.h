// The evaluator for whole tensors, which folds constants, packs a compiled model's weights and checks whole
// models. It gives what evaluator.h gives, but works on strips of elements, so that a large layer takes
// seconds.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ir/task.h"

namespace hone {

// A view of a tensor's storage, which must stay valid during the evaluation. Strides are in elements.
struct Operand {
  std::string_view bytes;
  Shape strides;
};

// All elements of a stage, dense and row-major. `operand_of` is asked for each tensor that it reads. A read
// outside an operand gives 0. A large stage is spread over the host's cores, but `operand_of` is called only
// on the calling thread, and the result does not depend on the number of threads.
std::string evaluate_stage(const Tensor& stage, const std::function<Operand(int tensor)>& operand_of);

// The elements of a tensor that has strides, dense and row-major.
std::string made_dense(const Tensor& tensor, std::string_view storage);

}  // namespace hone
