#pragma once

#include <string_view>

#include "ir/dtype.h"

namespace hone {

// How near a tensor is to the one that is wanted. All figures are finite, so that JSON can hold them.
struct Agreement {
  double max_error = 0;
  double relative_error = 0;  // As a share of the largest finite value that is wanted.
  double cosine = 1;
  double sqnr_db = 0;
  bool passed = false;  // Integers must be equal, and floats within the tolerance.
};

// Equal infinities agree, and so do two NaNs. Any other value that is not finite is as wrong as a float can
// be.
Agreement agreement_of(std::string_view got, std::string_view wanted, DType dtype, double tolerance);

}  // namespace hone
