#include "driver/agreement.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ir/evaluation/scalar.h"
#include "support/error.h"

namespace hone {

Agreement agreement_of(std::string_view got, std::string_view wanted, const Tensor& tensor,
                       Tolerance tolerance) {
  const DType dtype = tensor.dtype;
  constexpr double kMostDecibels = 200;
  ensure(got.size() == wanted.size(), "only tensors of one size can be compared");
  const auto element = [&](std::string_view bytes, size_t place) {
    const Scalar value = load_scalar(dtype, &bytes[place]);
    return value.real + static_cast<double>(value.integer);
  };
  Agreement result;
  double largest = 0;
  double signal = 0;
  double own = 0;
  double shared = 0;
  double noise = 0;
  for (size_t place = 0, size = bytes_of(dtype); place < got.size(); place += size) {
    const double a = element(got, place);
    const double b = element(wanted, place);
    if (std::isfinite(a) && std::isfinite(b)) {
      largest = std::max(largest, std::abs(b));
      signal += b * b;
      own += a * a;
      shared += a * b;
    }
    const bool is_same = a == b || (std::isnan(a) && std::isnan(b));
    const double error = is_same ? 0 : std::fmin(std::abs(a - b), FLT_MAX);
    result.max_error = std::max(result.max_error, error);
    noise += error * error;
  }
  result.relative_error = result.max_error / std::max<double>(largest, FLT_MIN);
  result.rms_error = std::sqrt(noise * bytes_of(dtype) / static_cast<double>(got.size()));
  result.cosine = noise == 0 ? 1 : std::clamp(shared / std::max(std::sqrt(signal * own), DBL_MIN), -1.0, 1.0);
  result.sqnr_db =
      noise == 0 ? kMostDecibels : std::clamp(10 * std::log10(signal / noise), -kMostDecibels, kMostDecibels);
  result.passed = is_float(dtype) ? result.relative_error <= tolerance.share : got == wanted;
  if (tensor.quantization) {
    result.max_steps = result.max_error / (is_float(dtype) ? tensor.quantization->scale : 1);
    result.passed =
        result.passed || (tolerance.steps > 0 && std::round(*result.max_steps) <= tolerance.steps);
  }
  return result;
}

}  // namespace hone
