#include "schedules/rewrites/winograd_transforms.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

namespace hone {
namespace {

using Polynomial = std::vector<double>;  // From the constant term up.

// Points that are each other's reciprocals keep the matrices' entries alike in size. For a tile of 4, these
// round four times less than the usual 1 and 2.
std::vector<double> points_for(int tile) {
  constexpr double kRoot = std::numbers::sqrt2;
  std::vector<double> points{0};
  for (const double point : tile == 2
                                ? std::vector{1.0}
                                : (tile == 4 ? std::vector{1 / kRoot, kRoot} : std::vector{0.5, 1.0, 2.0}))
    points.insert(points.end(), {point, -point});
  return points;
}

// With `size` coefficients.
Polynomial with_roots(const std::vector<double>& roots, size_t size) {
  Polynomial product(size);
  product[0] = 1;
  for (const double root : roots) {
    for (size_t k = size; k-- > 0;) product[k] = (k > 0 ? product[k - 1] : 0) - root * product[k];
  }
  std::ranges::replace_if(product, [](double coefficient) { return std::abs(coefficient) < 1e-12; }, 0.0);
  return product;
}

struct Term {
  double factor;
  Expr value;
};

// Plain terms come first, so that each product can fuse with an addition.
Expr sum_of(std::vector<Term> terms) {
  const auto is = [](const Term& term, float factor) { return static_cast<float>(term.factor) == factor; };
  std::ranges::stable_partition(terms, [&](const Term& term) { return is(term, 1); });
  std::optional<Expr> sum;
  for (const Term& term : terms) {
    const Expr scaled = is(term, 1) ? term.value : term.value * term.factor;
    sum = !sum ? scaled : (is(term, -1) ? *sum - term.value : *sum + scaled);
  }
  return sum.value_or(0.0);
}

// The sums over the even and the odd columns are the same in both rows of a pair, but for a factor.
std::vector<Term> by_parity(const std::vector<double>& row, const std::vector<Expr>& values) {
  std::vector<Term> halves;
  for (const size_t parity : {0, 1}) {
    std::vector<Term> terms;
    for (size_t k = parity; k < row.size(); k += 2) {
      if (row[k] != 0) terms.push_back({row[k], values[k]});
    }
    if (terms.empty()) continue;
    const double common = terms.back().factor;
    for (Term& term : terms) term.factor /= common;
    halves.push_back({common, sum_of(terms)});
  }
  return halves;
}

// Every row takes either the sum of a pair of columns or their difference.
std::vector<Term> by_pairs(const std::vector<double>& row, const std::vector<Expr>& values) {
  std::vector<Term> terms{{row.front(), values.front()}, {row.back(), values.back()}};
  for (size_t k = 1; k + 1 < row.size(); k += 2)
    terms.push_back({row[k], row[k] == row[k + 1] ? values[k] + values[k + 1] : values[k] - values[k + 1]});
  std::erase_if(terms, [](const Term& term) { return term.factor == 0; });
  return terms;
}

Expr times(const Transform& transform, const Expr& row, const std::function<Expr(int)>& value_at) {
  const auto& [matrix, pairs_columns] = transform;
  std::vector<Expr> values;
  for (int k = 0; k < std::ssize(matrix[0]); ++k) values.push_back(value_at(k));
  Expr chosen;
  for (int r = 0; r < std::ssize(matrix); ++r) {
    const Expr sum = sum_of((pairs_columns ? by_pairs : by_parity)(matrix[r], values));
    chosen = r == 0 ? sum : select(equal(row, r), sum, chosen);
  }
  return chosen;
}

}  // namespace

WinogradTransforms winograd_transforms(int tile) {
  const std::vector<double> points = points_for(tile);
  const size_t size = points.size() + 1;
  WinogradTransforms all{.out = {std::vector(tile, std::vector<double>(size)), true}};
  for (size_t k = 0; k < points.size(); ++k) {
    const double point = points[k];
    std::vector<double> others = points;
    std::erase(others, point);
    double scale = 1;
    for (const double other : others) scale /= point - other;
    all.data.matrix.push_back(with_roots(others, size));
    all.weights.matrix.push_back({scale, scale * point, scale * point * point});
    for (int power = 0; power < tile; ++power) all.out.matrix[power][k] = std::pow(point, power);
  }
  all.data.matrix.push_back(with_roots(points, size));
  all.weights.matrix.push_back({0, 0, 1});
  all.out.matrix.back().back() = 1;
  return all;
}

Expr times_both_ways(const Transform& transform, const Expr& row, const Expr& column,
                     const std::function<Expr(int, int)>& value_at) {
  return times(transform, row,
               [&](int i) { return times(transform, column, [&](int j) { return value_at(i, j); }); });
}

}  // namespace hone
