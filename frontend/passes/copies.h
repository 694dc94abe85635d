// Stages that only move elements.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace hone {

// Whether the stage is one read, at indices that depend on its axes alone.
bool only_moves(const Tensor& stage);

// The indices at which a stage of this shape reads each element of an equal tensor. Those of extent 1 are 0.
std::vector<Expr> same_place(const Shape& shape);

// Whether `access` reads a tensor of the stage's own shape, at the same place.
bool reads_in_place(const Graph& graph, const Tensor& stage, const Expr& access);

// Elements that lie evenly spaced in some memory.
struct View {
  int64_t offset = 0;  // In elements, like the strides.
  Shape strides;
};

// Where a stage's elements already are, if it only moves those of an operand with these strides, and moves
// them evenly.
std::optional<View> view_of(const Tensor& stage, const Shape& operand_strides);

// Dimensions of extent 1 get the strides that they would have if dense, so that equal layouts have equal
// strides.
Shape tidy_strides(const Shape& shape, Shape strides);

// Makes the readers of exact copies read the originals.
void bypass_copies(Graph& graph);

}  // namespace hone
