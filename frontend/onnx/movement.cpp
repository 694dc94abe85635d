// Lowers the ONNX operators that reshape, slice, join, pad and gather.
#include "frontend/ops/movement.h"

#include <algorithm>
#include <numeric>

#include "frontend/onnx/node.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"

namespace hone {
namespace {

Value reshape(OnnxNode& node) {
  const Value x = node.input(0);
  Shape shape = node.integers_from("shape", 1);
  const bool zero_copies = !node.flag("allowzero");
  for (int dim = 0; dim < std::ssize(shape); ++dim) {
    if (shape[dim] == 0 && zero_copies) shape[dim] = x.shape[x.dim(dim)];
  }
  return ops::reshape(x, shape);
}

Value flatten(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t given = node.integer("axis", 1);
  const int dim = given == x.rank() ? x.rank() : x.dim(given);
  return ops::reshape(x, {element_count({x.shape.begin(), x.shape.begin() + dim}), -1});
}

Value transpose(OnnxNode& node) {
  const Value x = node.input(0);
  Shape reversed = ops::dims_from(x, 0);
  std::ranges::reverse(reversed);
  return ops::transpose(x, node.integers("perm", reversed));
}

Value slice(OnnxNode& node) {
  Value x = node.input(0);
  const Shape starts = node.integers_from("starts", 1);
  const Shape ends = node.integers_from("ends", 2);
  Shape leading = ops::dims_from(x, 0);
  leading.resize(std::min(leading.size(), starts.size()));
  const Shape dims = node.integers_from("axes", 3, leading);
  const Shape steps = node.integers_from("steps", 4, Shape(starts.size(), 1));
  require(ends.size() == starts.size() && dims.size() == starts.size() && steps.size() == starts.size(),
          "its starts, ends, axes and steps differ in length");
  for (size_t k = 0; k < starts.size(); ++k) {
    const int dim = x.dim(dims[k]);
    // Unlike Python, ONNX takes a start before the front as the first element when it steps backwards.
    x = ops::slice(x, dim, std::max(starts[k], -x.shape[dim]), ends[k], steps[k]);
  }
  return x;
}

Results split(OnnxNode& node) {
  const Value x = node.input(0);
  const int dim = x.dim(node.integer("axis", 0));
  const int64_t count = node.output_count();
  Shape even(count, ceil_div(x.shape[dim], count));
  even.back() = x.shape[dim] - (count - 1) * even[0];
  const Shape extents = node.integers_from("split", 1, even);
  require(node.integer("num_outputs", count) == count && std::ssize(extents) == count,
          "it has {} outputs, which is not what it asks for", count);
  return ops::split(x, dim, extents);
}

Value pad(OnnxNode& node) {
  using ops::Border;
  const Value x = node.input(0);
  const Shape amounts = node.integers_from(node.opset() < 2 ? "paddings" : "pads", 1);
  const Shape dims = node.integers_from("axes", 3, ops::dims_from(x, 0));
  require(amounts.size() == 2 * dims.size(), "it needs two amounts for each axis");
  Shape before(x.shape.size(), 0);
  Shape after = before;
  for (size_t k = 0; k < dims.size(); ++k) {
    before[x.dim(dims[k])] = amounts[k];
    after[x.dim(dims[k])] = amounts[k + dims.size()];
  }
  Expr fill = node.has("value") ? Expr(node.real("value")) : literal(x.dtype, 0);
  if (const std::optional<Value> given = node.optional_input(2); given && given->elements() > 0)
    fill = ops::reshape(*given, {})[{}];
  const auto border = node.choice<Border>("mode", {{"constant", Border::Constant},
                                                   {"edge", Border::Edge},
                                                   {"reflect", Border::Reflect},
                                                   {"wrap", Border::Wrap}});
  return ops::pad(x, before, after, border, fill);
}

Value tile(OnnxNode& node) {
  const Value x = node.input(0);
  if (node.opset() >= 6) return ops::tile(x, node.input(1).integers("its input 'repeats'"));
  Shape repeats(x.shape.size(), 1);
  repeats[x.dim(node.input(2).integer("its axis"))] = node.input(1).integer("its input 'tiles'");
  return ops::tile(x, repeats);
}

Value gather_nd(OnnxNode& node) {
  const Value indices = node.input(1);
  return ops::gather_nd(node.input(0), indices, indices.dim(node.integer("batch_dims", 0)));
}

// A stage can gather but cannot scatter. With constant indices, each slice of the result has a known source,
// so this appends the updates to the data and gathers from both. Writing row 1 of three rows gathers the rows
// 0, 3 and 2. Of two updates to one place, the later wins.
Value scatter_nd(OnnxNode& node) {
  require(node.text("reduction", "none") == "none", "its reduction is not supported");
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const Shape places = indices.integers("its input 'indices'");
  const int64_t depth = indices.shape[indices.dim(-1)];
  require(depth >= 1 && depth <= x.rank() && x.elements() > 0, "its indices do not fit its data");
  const int64_t slices = element_count({x.shape.begin(), x.shape.begin() + depth});
  require(slices <= kMaxElements >> 6, "its data is too large");
  Shape sources(slices);
  std::iota(sources.begin(), sources.end(), 0);
  for (int64_t update = 0; update * depth < std::ssize(places); ++update) {
    int64_t slot = 0;
    for (int dim = 0; dim < depth; ++dim) {
      const int64_t index = places[update * depth + dim];
      require(index >= -x.shape[dim] && index < x.shape[dim], "the index {} is out of range", index);
      slot = slot * x.shape[dim] + euclidean_mod(index, x.shape[dim]);
    }
    sources[slot] = slices + update;
  }
  const Value updates = ops::reshape(node.input(2), {std::ssize(places) / depth, x.elements() / slices});
  const Value both = ops::concatenate({ops::reshape(x, {slices, -1}), updates}, 0);
  return ops::reshape(ops::gather(both, node.graph().integers({slices}, sources, DType::I32), 0), x.shape);
}

Value triangle(OnnxNode& node) {
  const Value x = node.input(0);
  const std::optional<Value> given = node.optional_input(1);
  const int64_t diagonal =
      std::clamp(given ? given->integer("its input 'k'") : 0, -kMaxElements, kMaxElements);
  return node.graph().compute(x.shape, [&](const Indices& at) {
    const Expr above = at[x.dim(-1)] - at[x.dim(-2)];
    return select(node.flag("upper", true) ? above >= diagonal : above <= diagonal, x[at],
                  literal(x.dtype, 0));
  });
}

bool is_block_first(OnnxNode& node) {
  return node.choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
}

}  // namespace

void add_movement(OnnxOperators& table) {
  table.begin_family("Movement");
  table.add("Reshape", reshape);
  table.add("Flatten", flatten);
  table.add("Squeeze", [](OnnxNode& node) {
    return ops::squeeze(node.input(0), node.integers_from("axes", 1, Shape()));
  });
  table.add("Unsqueeze",
            [](OnnxNode& node) { return ops::unsqueeze(node.input(0), node.integers_from("axes", 1)); });
  table.add("Transpose", transpose);
  table.add("Concat",
            [](OnnxNode& node) { return ops::concatenate(node.inputs(), node.integer("axis", 1)); });
  table.add("Split", split);
  table.add("Slice", slice);
  table.add("Pad", pad);
  table.add("Expand", [](OnnxNode& node) {
    return ops::expand(node.input(0), node.input(1).integers("its input 'shape'"));
  });
  table.add("Tile", tile);
  table.add("Gather", [](OnnxNode& node) {
    return ops::gather(node.input(0), node.input(1), node.input(0).dim(node.integer("axis", 0)));
  });
  table.add("GatherElements", [](OnnxNode& node) {
    return ops::gather_elements(node.input(0), node.input(1), node.input(0).dim(node.integer("axis", 0)));
  });
  table.add("GatherND", gather_nd);
  table.add("ScatterND", scatter_nd, "constant indices, no reduction");
  table.add("Trilu", triangle);
  table.add("DepthToSpace", [](OnnxNode& node) {
    return ops::depth_to_space(node.input(0), node.integer("blocksize"), is_block_first(node));
  });
  table.add("SpaceToDepth", [](OnnxNode& node) {
    return ops::space_to_depth(node.input(0), node.integer("blocksize"), is_block_first(node));
  });
}

}  // namespace hone
