#include "cost_model/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/error.h"

namespace hone {
namespace {

// Ties share the mean of their ranks. The result is centred on zero.
std::vector<double> centred_ranks(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  for (const double value : values) {
    const auto ties = std::ranges::equal_range(sorted, value);
    ranks.push_back(static_cast<double>((ties.begin() - sorted.begin()) - (sorted.end() - ties.end())) / 2);
  }
  return ranks;
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

double median(std::vector<double> values) {
  ensure(!values.empty(), "a median needs values");
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::optional<double> rank_correlation(std::span<const double> a, std::span<const double> b) {
  const std::vector<double> x = centred_ranks(a);
  const std::vector<double> y = centred_ranks(b);
  const double scale = std::sqrt(dot(x, x) * dot(y, y));
  if (scale == 0) return std::nullopt;
  return dot(x, y) / scale;
}

}  // namespace hone
