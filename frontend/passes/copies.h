// Recognises stages that only move elements, such as reshapes, transposes and slices. Many of them need no
// kernel, because their readers can find the elements through an offset and strides.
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

// Where a stage's elements already lie within its operand, which has these strides. For example,
// y[i] = x[2 * i + 1] of a dense x has the offset 1 and the stride 2. Gives nothing unless the stage only
// moves elements and the offset is linear with positive strides, so a reversal or a broadcast is no view.
std::optional<View> view_of(const Tensor& stage, const Shape& operand_strides);

// Dimensions of extent 1 get the strides that they would have if dense, so that equal layouts have equal
// strides.
Shape tidy_strides(const Shape& shape, Shape strides);

// Makes the readers of exact copies read the originals. The copies stay in the graph, unread. A concatenation
// keeps its parts, since each needs a place of its own.
void bypass_copies(Graph& graph);

}  // namespace hone
