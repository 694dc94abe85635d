// Lowers the ONNX operators that reshape, slice, join, pad and gather.
#include "frontend/ops/movement.h"

#include <algorithm>
#include <numeric>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/scatter.h"
#include "ir/limits.h"

namespace hone {
namespace {

// Whether the first input and all that are numbered here have sizes that are known when compiling.
bool is_fixed(OnnxNode& node, std::initializer_list<size_t> numbers) {
  return !node.input(0).is_counted() && std::ranges::all_of(numbers, [&](size_t number) {
    return !node.optional_input(number) || node.input(number).is_constant();
  });
}

// As OnnxNode::integers_from(), of sizes that need not be constant.
std::vector<Expr> sizes_from(OnnxNode& node, const std::string& name, size_t number) {
  if (const std::optional<Value> given = node.optional_input(number)) return given->sizes();
  std::vector<Expr> sizes;
  for (const int64_t size : node.integers(name)) sizes.push_back(node.graph().traced(size));
  return sizes;
}

Value reshape(OnnxNode& node) {
  const Value x = node.input(0);
  if (!is_fixed(node, {1})) {
    std::vector<Expr> sizes = sizes_from(node, "shape", 1);
    for (int dim = 0; dim < std::ssize(sizes); ++dim) {
      if (!node.flag("allowzero") && sizes[dim] == 0) sizes[dim] = x.extent(x.dim(dim)).size();
    }
    return ops::reshape_to(x, sizes);
  }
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
  const Extents extents = x.extents();
  if (x.is_counted())
    return ops::reshape_to(x, std::vector{ops::size_of({extents.begin(), extents.begin() + dim}),
                                          ops::size_of({extents.begin() + dim, extents.end()})});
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
  const std::vector<Expr> starts = sizes_from(node, "starts", 1);
  const std::vector<Expr> ends = sizes_from(node, "ends", 2);
  Shape leading = ops::dims_from(x, 0);
  leading.resize(std::min(leading.size(), starts.size()));
  const Shape dims = node.integers_from("axes", 3, leading);
  const Shape steps = node.integers_from("steps", 4, Shape(starts.size(), 1));
  require(ends.size() == starts.size() && dims.size() == starts.size() && steps.size() == starts.size(),
          "its starts, ends, axes and steps differ in length");
  for (size_t k = 0; k < starts.size(); ++k) {
    const int dim = x.dim(dims[k]);
    // Unlike Python, ONNX takes a start before the front as the first element when it steps backwards.
    x = ops::slice_between(x, dim, steps[k] > 0 ? starts[k] : max(starts[k], -x.extent(dim).size()), ends[k],
                           steps[k]);
  }
  return x;
}

Results split(OnnxNode& node) {
  const Value x = node.input(0);
  const int dim = x.dim(node.integer("axis", 0));
  const int64_t count = node.output_count();
  require(!x.extent(dim).count, "it cannot split a size that changes from run to run");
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
  const std::vector<Expr> amounts = sizes_from(node, node.opset() < 2 ? "paddings" : "pads", 1);
  const Shape dims = node.integers_from("axes", 3, ops::dims_from(x, 0));
  require(amounts.size() == 2 * dims.size(), "it needs two amounts for each axis");
  std::vector<Expr> before(x.shape.size(), 0);
  std::vector<Expr> after = before;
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
  if (border == Border::Constant && !is_fixed(node, {1})) return ops::pad_by(x, before, after, fill);
  const auto fixed = [](const std::vector<Expr>& sizes) {
    Shape numbers;
    for (const Expr& size : sizes) {
      require(size.as_integer().has_value(),
              "only its constant mode takes amounts that change from run to run");
      numbers.push_back(size.as_integer().value_or(0));
    }
    return numbers;
  };
  return ops::pad(x, fixed(before), fixed(after), border, fill);
}

Value tile(OnnxNode& node) {
  const Value x = node.input(0);
  if (node.opset() >= 6 && !is_fixed(node, {1})) return ops::tile_by(x, node.input(1).sizes());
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
Value scatter_at_constants(OnnxNode& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const Shape places = indices.integers("its input 'indices'");
  const int64_t depth = indices.shape[indices.dim(-1)];
  require(depth >= 1 && depth <= x.rank() && x.elements() > 0, "its indices do not fit its data");
  const int64_t slices = element_count({x.shape.begin(), x.shape.begin() + depth});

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

Reduce combining_of(OnnxNode& node) {
  return node.choice<Reduce>("reduction", {{"none", Reduce::None},
                                           {"add", Reduce::Sum},
                                           {"mul", Reduce::Product},
                                           {"max", Reduce::Max},
                                           {"min", Reduce::Min},
                                           {"mean", Reduce::Sum}});
}

// The mean is of what was there and all its updates. That of integers rounds down.
Value scattered(OnnxNode& node, const std::function<Value(const Value& x, const Value& updates)>& scatter) {
  if (node.text("reduction", "") != "mean") return scatter(node.input(0), node.input(2));
  const DType wide = is_float(node.input(0).dtype) ? DType::F32 : DType::I64;
  const auto ones = [&](const Value& like) {
    return node.graph().with_extents(ops::map(like, [&](const Expr&) { return literal(wide, 1); }),
                                     like.extents());
  };
  const Value sums = scatter(ops::converted(node.input(0), wide), ops::converted(node.input(2), wide));
  return ops::converted(ops::zip(sums, scatter(ones(node.input(0)), ones(node.input(2))), std::divides<>()),
                        node.input(0).dtype);
}

Value scatter_nd(OnnxNode& node) {
  const Value x = node.input(0);
  const Reduce combine = combining_of(node);
  const bool can_gather = combine == Reduce::None && is_fixed(node, {1}) && !node.input(2).is_counted() &&
                          x.elements() <= kMaxElements >> 6 && !node.graph().is_history(x);
  if (can_gather) return scatter_at_constants(node);
  return scattered(node, [&](const Value& data, const Value& updates) {
    return ops::scatter_nd(data, node.input(1), updates, combine);
  });
}

Value scatter_elements(OnnxNode& node) {
  const Value x = node.input(0);
  return scattered(node, [&](const Value& data, const Value& updates) {
    return ops::scatter_elements(data, node.input(1), updates, x.dim(node.integer("axis", 0)),
                                 combining_of(node));
  });
}

Value tensor_scatter(OnnxNode& node) {
  const Value cache = node.input(0);
  const int dim = cache.dim(node.integer("axis", -2));
  const bool wraps = node.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  const Value starts = node.optional_input(2).value_or(node.graph().integers({1}, {0}));
  return ops::overwritten(cache, node.input(1), dim, [&](const Indices& at) {
    const Expr start = cast(DType::I64, ops::broadcast_at(starts, {at[0]}));
    const Expr place =
        cast(DType::I32, wraps ? start % cache.shape[dim] : clamp(start, -kMaxElements, kMaxElements)) +
        at[dim];
    return wraps ? place % cache.shape[dim] : place;
  });
}

Value reverse_sequence(OnnxNode& node) {
  const Value x = node.input(0);
  return ops::reversed_up_to(x, node.input(1), x.dim(node.integer("time_axis", 0)),
                             x.dim(node.integer("batch_axis", 1)));
}

// An odd element goes behind.
Value centre_crop_pad(OnnxNode& node) {
  const Value x = ops::fixed(node.input(0));
  const Shape wanted = node.input(1).integers("its input 'shape'");
  const Shape dims = node.integers("axes", ops::dims_from(x, 0));
  require(wanted.size() == dims.size(), "it needs an extent for each axis");
  Shape before(x.shape.size(), 0);
  Shape after = before;
  for (size_t k = 0; k < dims.size(); ++k) {
    const int64_t more = std::clamp(wanted[k], int64_t{0}, kMaxElements) - x.shape[x.dim(dims[k])];
    before[x.dim(dims[k])] = more / 2;
    after[x.dim(dims[k])] = more - more / 2;
  }
  return ops::pad(x, before, after, ops::Border::Constant, literal(x.dtype, 0));
}

Value triangle(OnnxNode& node) {
  const Value x = node.input(0);
  const std::optional<Value> given = node.optional_input(1);
  require(!given || given->elements() == 1, "its input 'k' must be one number");
  const Expr diagonal = given ? ops::reshape(*given, {}).sizes()[0] : 0;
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
    if (!is_fixed(node, {1})) return ops::expand_to(node.input(0), node.input(1).sizes());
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
  table.add("ScatterND", scatter_nd);
  for (const char* name : {"ScatterElements", "Scatter"}) table.add(name, scatter_elements);
  table.add("TensorScatter", tensor_scatter);
  table.add("ReverseSequence", reverse_sequence);
  table.add("CenterCropPad", centre_crop_pad);
  table.add("Trilu", triangle);
  table.add("DepthToSpace", [](OnnxNode& node) {
    return ops::depth_to_space(node.input(0), node.integer("blocksize"), is_block_first(node));
  });
  table.add("SpaceToDepth", [](OnnxNode& node) {
    return ops::space_to_depth(node.input(0), node.integer("blocksize"), is_block_first(node));
  });
}

}  // namespace hone
