// The matrices B', G and A' of winograd.h, and their products as expressions.
#pragma once

#include <functional>
#include <vector>

#include "ir/expr.h"

namespace hone {

// Toom and Cook's method evaluates polynomials at 0, at infinity, and at pairs of points p and -p. The two
// rows or columns of a pair differ only in signs, so they share most of their arithmetic.
struct Transform {
  std::vector<std::vector<double>> matrix;
  bool pairs_columns = false;  // Or else rows.
};

struct WinogradTransforms {
  Transform data;
  Transform weights;
  Transform out;
};

// For a tile of 2, 4 or 6.
WinogradTransforms winograd_transforms(int tile);

// Element (row, column) of matrix * values * matrix'. Once a tile fixes those two, its selects vanish.
Expr times_both_ways(const Transform& transform, const Expr& row, const Expr& column,
                     const std::function<Expr(int, int)>& value_at);

}  // namespace hone
