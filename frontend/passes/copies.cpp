#include "frontend/passes/copies.h"

#include <algorithm>
#include <numeric>

#include "ir/builder.h"
#include "ir/simplify.h"

namespace hone {

bool only_moves(const Tensor& stage) {
  return !stage.is_input() && stage.reduce == Reduce::None && stage.body.op() == Op::Read &&
         std::ranges::none_of(stage.body.args(), &Expr::reads_data);
}

std::vector<Expr> same_place(const Shape& shape) {
  Indices at = first_axes(shape.size());
  for (size_t dim = 0; dim < shape.size(); ++dim) at[dim] = shape[dim] == 1 ? 0 : at[dim];
  return at;
}

bool reads_in_place(const Graph& graph, const Tensor& stage, const Expr& access) {
  return access.op() == Op::Read && graph.tensor(access.id()).shape == stage.shape &&
         access.args() == same_place(stage.shape);
}

Shape tidy_strides(const Shape& shape, Shape strides) {
  for (auto dim = std::ssize(shape) - 1; dim >= 0; --dim) {
    if (shape[dim] == 1) strides[dim] = dim + 1 < std::ssize(shape) ? strides[dim + 1] * shape[dim + 1] : 1;
  }
  return strides;
}

std::optional<View> view_of(const Tensor& stage, const Shape& operand_strides) {
  if (!only_moves(stage)) return std::nullopt;
  const Affine offset =
      to_affine(Simplifier(ranges_of(stage.axes))(offset_of(stage.body.args(), operand_strides)));
  Shape strides;
  for (int dim = 0; dim < stage.rank(); ++dim) {
    strides.push_back(offset.coefficient_of(dim));
    if (!offset.is_linear_in(dim) || (stage.shape[dim] > 1 && strides[dim] <= 0)) return std::nullopt;
  }
  return View{offset.constant, tidy_strides(stage.shape, strides)};
}

void bypass_copies(Graph& graph) {
  std::vector<int> originals(graph.nodes.size());
  std::iota(originals.begin(), originals.end(), 0);
  for (int position = 0; position < graph.size(); ++position) {
    Tensor& stage = graph.nodes[position].tensor;
    if (stage.is_input() || graph.nodes[position].is_concatenation) continue;
    stage.body = rewrite_reads(stage.body, [&](const Expr& access) {
      return read(originals[access.id()], access.dtype(), access.args());
    });
    if (stage.reduce == Reduce::None && reads_in_place(graph, stage, stage.body))
      originals[position] = stage.body.id();
  }
}

}  // namespace hone
