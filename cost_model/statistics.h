// Statistics that outliers among timings do not upset.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace hone {

// The mean of the middle two, for an even count. `values` must not be empty.
double median(std::vector<double> values);

// Spearman's coefficient of two equally long series; nothing if one of them is constant.
std::optional<double> rank_correlation(std::span<const double> a, std::span<const double> b);

}  // namespace hone
