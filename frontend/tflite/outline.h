// How a TFLite model's operators are wired, whether or not Hone can compute them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

struct Outline {
  // Tensors are known by their numbers in the file.
  struct Operator {
    Layer layer;
    std::vector<int64_t> inputs;
    std::vector<int64_t> outputs;
  };

  struct Tensor {
    std::string name;
    Shape shape;
    std::string dtype;
    int64_t bytes = 0;
  };

  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;

  bool is_quantized = false;  // Whether any operator gives quantized integers.
};

// Describes the first subgraph, with the shapes that the file declares. Optional operands that are left out
// are not listed. Throws InputError.
Outline outline_tflite(std::string_view bytes);

}  // namespace hone
