#include "frontend/ops/fourier.h"

#include <cmath>
#include <numbers>

#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone::ops {
namespace {

constexpr int64_t kMostPoints = 8192;

}  // namespace

Value fourier(const Value& x, const Transform& transform) {
  const auto [points, is_inverse, is_one_sided] = transform;
  const int along = x.dim(-2);
  const int64_t parts = x.shape.back();
  require(parts == 1 || parts == 2, "its last dimension must have 1 element, or 2 for complex numbers");
  require(points >= 1 && points <= kMostPoints, "it has {} points, and Hone takes from 1 to {}", points,
          kMostPoints);
  require(!x.extent(along).count, "its length must not change from run to run");
  const int64_t half = points / 2 + 1;
  const bool gives_reals = is_inverse && is_one_sided;
  const int64_t taken = std::min(x.shape[along], gives_reals ? half : points);
  const Shape given{is_one_sided && !is_inverse ? half : points, gives_reals ? 1 : 2};

  std::vector<float> table;
  for (int64_t k = 0; k < taken * parts; ++k) {
    const int64_t place = k / parts;
    const bool has_mirror = gives_reals && place > 0 && 2 * place < points;
    const double weight = is_inverse ? (has_mirror ? 2.0 : 1.0) / static_cast<double>(points) : 1;
    for (int64_t j = 0; j < given[0] * given[1]; ++j) {
      // In quarters of a turn, of which the imaginary part of the data is one on, and that of the result one
      // back.
      const int64_t quarters = euclidean_mod(
          (is_inverse ? 4 : -4) * place * (j / given[1]) + (k % parts - j % given[1]) * points, 4 * points);
      const bool is_zero = quarters % (2 * points) == points;
      table.push_back(is_zero ? 0
                              : static_cast<float>(
                                    weight * std::cos(std::numbers::pi / 2 * static_cast<double>(quarters) /
                                                      static_cast<double>(points))));
    }
  }
  Shape shape(x.shape.begin(), x.shape.begin() + along);
  shape.push_back(taken * parts);
  const Value sums = matmul(reshape(slice(x, along, 0, taken), shape),
                            x.graph->reals({taken * parts, given[0] * given[1]}, table));
  shape.pop_back();
  shape.insert(shape.end(), given.begin(), given.end());
  return reshape(sums, shape);
}

Value frames_of(const Value& signal, int64_t length, int64_t step) {
  require(signal.rank() == 3 && length >= 1 && length <= signal.shape[1] && step >= 1,
          "its frames do not fit its signal");
  step = std::min(step, signal.shape[1]);
  const Extent frames = signal.graph->extent_of((signal.extent(1).size() - length) / step + 1);
  const Value whole = uncounted(signal, {1});
  return resized(
      signal.graph->compute({signal.shape[0], frames.capacity, length, signal.shape[2]},
                            [&](const Indices& at) { return whole[{at[0], at[1] * step + at[2], at[3]}]; }),
      1, frames);
}

}  // namespace hone::ops
