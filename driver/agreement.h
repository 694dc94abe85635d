#pragma once

#include <string_view>

#include "ir/task.h"

namespace hone {

// How near a tensor is to the one that is wanted. All figures are finite, so that JSON can hold them.
struct Agreement {
  double max_error = 0;
  double relative_error = 0;  // As a share of the largest finite value that is wanted.
  double rms_error = 0;
  double cosine = 1;
  double sqnr_db = 0;
  std::optional<double> max_steps;  // Of a quantized tensor.
  bool passed = false;
};

struct Tolerance {
  double share = 0;  // For floats, of the largest value.
  int steps = 0;     // For quantized tensors. Other integers must be equal.
};

// Equal infinities agree, and so do two NaNs. Any other value that is not finite is as wrong as a float can
// be.
Agreement agreement_of(std::string_view got, std::string_view wanted, const Tensor& tensor,
                       Tolerance tolerance);

}  // namespace hone
