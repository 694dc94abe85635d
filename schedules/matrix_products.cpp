#include "schedules/matrix_products.h"

#include <algorithm>

#include "schedules/rewrites/dots.h"

namespace hone {

std::optional<int> paired_rows_axis(const Nest& nest, const Tiling& tiling) {
  const int along = tiling.vector_axis;
  const int last = nest.axis_count() - 1;
  if (nest.term.op() != Op::Dot || nest.word_parts == 1 || !tiling.pack || tiling.lanes != kMatrixLanes ||
      along >= nest.spatial_count || last < nest.spatial_count || nest.axes[last].extent % 2 != 0 ||
      tiling.tile[last] % 2 != 0)
    return std::nullopt;
  // Of the four mixes of signs, one has no instruction.
  const DotTypes types = types_of_dot(nest.term);
  if (types.data == DType::I16 || (types.data == DType::I8 && types.weights == DType::U8))
    return std::nullopt;

  const Expr& weights = nest.term.arg(1);
  const auto is_packed = [&](const Access& access) {
    return access.buffer == weights.id() && access.is_packable;
  };
  if (weights.op() != Op::Load || !weights.uses_axis(along) || !weights.uses_axis(last) ||
      nest.term.arg(0).uses_axis(along) || std::ranges::none_of(nest.summary.accesses, is_packed))
    return std::nullopt;
  for (int k = nest.spatial_count - 1; k >= 0; --k) {
    if (tiling.tile[k] % 2 == 0 && !weights.uses_axis(k)) return k;
  }
  return std::nullopt;
}

WeightPosition weight_packed_at(const WeightPosition& place) {
  const auto& [step, lane] = place;
  return {step / 2 * 2 + lane % 2,
          lane / kMatrixLanes * kMatrixLanes + step % 2 * 2 + lane % kMatrixLanes / 2};
}

}  // namespace hone
