// Lowers the TFLite operators that reshape, slice, join, pad and gather, and those that make constants.
#include "frontend/ops/movement.h"

#include <algorithm>
#include <numeric>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/generators.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/scatter.h"
#include "frontend/tflite/call.h"
#include "ir/limits.h"
#include "ir/validate.h"

namespace hone {
namespace {

using ops::Border;

// The new shape is input 1 if that is a vector, and otherwise among the options.
Value reshape(const TfliteCall& call) {
  const std::optional<Value> given = call.optional_input(1);
  if (given && given->rank() == 1) return ops::reshape_to(call.input(0), given->sizes());
  const Shape shape = shape_from(or_defaults(call.op.options_as_Reshape()).values());
  // Early converters wrote [0] for a scalar.
  return ops::reshape_to(
      call.input(0), shape == Shape{0} ? std::vector<Expr>() : std::vector<Expr>(shape.begin(), shape.end()));
}

Value transpose(const TfliteCall& call) {
  Shape order = call.input(1).integers("its permutation");
  for (int64_t& dim : order) dim = call.input(0).dim(dim);
  return ops::transpose(call.input(0), order);
}

Value concatenation(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_Concatenation());
  return call.activated(ops::concatenate(call.inputs(), options.axis()), options.activation());
}

Value pack(const TfliteCall& call) {
  const int64_t dim = or_defaults(call.op.options_as_Pack()).axis();
  std::vector<Value> parts = call.inputs();
  for (Value& part : parts) part = ops::unsqueeze(part, {dim});
  return ops::concatenate(parts, dim);
}

Results unpack(const TfliteCall& call) {
  const int dim = call.input(0).dim(or_defaults(call.op.options_as_Unpack()).axis());
  std::vector<Value> parts = ops::split(call.input(0), dim, Shape(call.output_count(), 1));
  for (Value& part : parts) part = ops::squeeze(part, {dim});
  return parts;
}

Results split(const TfliteCall& call) {
  const Value x = call.input(1);
  const int dim = x.dim(call.input(0).integer("its axis"));
  return ops::split(x, dim, Shape(call.output_count(), x.shape[dim] / call.output_count()));
}

Results split_unevenly(const TfliteCall& call) {
  const Value x = call.input(0);
  const int dim = x.dim(call.input(2).integer("its axis"));
  Shape extents = call.input(1).integers("its sizes");
  for (int64_t& extent : extents) extent = std::clamp<int64_t>(extent, -2, kMaxElements + 1);
  // One size may be -1, and takes what the others leave. The sum includes that -1.
  if (const auto open = std::ranges::find(extents, -1); open != extents.end())
    *open = x.shape[dim] - 1 - std::reduce(extents.begin(), extents.end());
  return ops::split(x, dim, extents);
}

// `count` elements along `dim`, from a place that is known only in a run. Those out of range are clamped.
Value slice_from(const Value& x, int dim, const Value& begins, int entry, int64_t count, int64_t step) {
  const int64_t extent = x.shape[dim];
  const Value places = x.graph->compute({count}, [&](const Indices& at) {
    const Expr begin = cast(DType::I64, begins[{entry}]);
    return clamp(select(begin < 0, begin + extent, begin) + cast(DType::I64, at[0]) * step, 0, extent - 1);
  });
  return ops::gather(x, places, dim);
}

Value counted_slice(Value x, const std::vector<Expr>& begins, const std::vector<Expr>& sizes) {
  require(begins.size() == x.shape.size() && sizes.size() == begins.size(),
          "it needs a beginning and a size for each dimension");
  for (int dim = 0; dim < x.rank(); ++dim) {
    const Expr whole = x.extent(dim).size();
    const Expr first = clamp(begins[dim], 0, sizes[dim].as_integer() ? whole - max(sizes[dim], 0) : whole);
    x = ops::slice_between(x, dim, first, select(sizes[dim] < 0, whole, first + min(sizes[dim], whole)));
  }
  return x;
}

Value slice(const TfliteCall& call) {
  Value x = call.input(0);
  const Value begins = call.input(1);
  if (x.is_counted() || !call.input(2).is_constant() || (!begins.is_constant() && !call.output_shape))
    return counted_slice(x, begins.sizes(), call.input(2).sizes());
  const Shape sizes = call.input(2).integers("its size");
  require(begins.shape == Shape{x.rank()} && std::ssize(sizes) == x.rank(),
          "it needs a beginning and a size for each dimension");
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (!begins.is_constant()) {
      require(sizes[dim] >= 0 || (call.output_shape && std::ssize(*call.output_shape) == x.rank()),
              "its shape depends on the data; give it sizes other than -1");
      x = slice_from(x, dim, begins, dim, sizes[dim] >= 0 ? sizes[dim] : (*call.output_shape)[dim], 1);
      continue;
    }
    const int64_t begin = begins.integers("")[dim];
    require(begin >= 0 && sizes[dim] >= -1 && sizes[dim] <= x.shape[dim] - begin,
            "it reaches outside its input");
    x = ops::slice(x, dim, begin, sizes[dim] == -1 ? x.shape[dim] : begin + sizes[dim]);
  }
  return x;
}

// The offset counts from the beginning as it is once it has been brought into range.
int64_t end_at_offset(int64_t begin, int64_t offset, int64_t extent, int64_t step) {
  const int64_t least = step > 0 ? 0 : -1;
  return std::clamp(begin < 0 ? begin + extent : begin, least, extent + least) + offset;
}

bool has_bit(int32_t mask, int bit) {
  return ((static_cast<uint32_t>(mask) >> bit) & 1U) != 0;
}

// The ends of entry `k` of a strided slice, where only a run knows them.
std::pair<Expr, Expr> range_in_run(const TfliteCall& call, int k, int64_t step) {
  const auto& options = or_defaults(call.op.options_as_StridedSlice());
  const int64_t far = step > 0 ? INT32_MAX : INT32_MIN;
  const Expr begin = has_bit(options.begin_mask(), k) ? Expr(-std::clamp(far, -kMaxElements, kMaxElements))
                                                      : call.input(1).sizes()[k];
  if (has_bit(options.end_mask(), k)) return {begin, far};
  return {begin, call.input(2).sizes()[k] + (options.ends_are_offsets() ? begin : 0)};
}

// A NumPy subscript such as x[1, ..., None, ::2]. Entry k of the lists is one item of it, and bit k of the
// masks tells its kind: an ellipsis, a new axis, a single index that drops its dimension, or a range with
// either end left open. The items apply one by one, and `dim` is the next dimension of the result so far. A
// range that depends on data takes its length from the output's declared shape.
Value strided_slice(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_StridedSlice());
  Value x = call.input(0);
  const Value begins = call.input(1);
  const Value ends = call.input(2);
  const Shape steps = call.input(3).integers("its strides");
  require(begins.shape == Shape{std::ssize(steps)} && ends.shape == begins.shape &&
              steps.size() <= size_t{2} * kMaxRank,
          "its beginning, end and strides do not fit");
  for (int k = 0, dim = 0; k < std::ssize(steps); ++k) {
    const auto has = [&](int32_t mask) { return has_bit(mask, k); };
    const bool knows_begin = has(options.begin_mask()) || begins.is_constant();
    const int64_t far = steps[k] > 0 ? INT32_MAX : INT32_MIN;
    if (has(options.ellipsis_mask())) {
      // The ellipsis skips all dimensions but those that the later entries use.
      const uint32_t later = ((1U << steps.size()) - 1) & ~((2U << k) - 1);
      dim = x.rank() - std::popcount(later & ~static_cast<uint32_t>(options.new_axis_mask()));
      require(dim >= 0, "it has more entries than dimensions");
    } else if (has(options.new_axis_mask())) {
      x = ops::unsqueeze(x, {dim++});
    } else if (has(options.shrink_mask())) {
      const Value place = has(options.begin_mask()) ? call.graph.integers({}, {0})
                                                    : ops::gather(begins, call.graph.integers({}, {k}), 0);
      x = ops::gather(x, place, x.dim(dim));
    } else if (knows_begin && (has(options.end_mask()) || ends.is_constant())) {
      const int64_t begin = has(options.begin_mask()) ? -far : begins.integers("")[k];
      int64_t end = has(options.end_mask()) ? far : ends.integers("")[k];
      if (options.ends_are_offsets() && !has(options.end_mask()))
        end = end_at_offset(begin, end, x.shape[x.dim(dim)], steps[k]);
      x = ops::slice(x, x.dim(dim++), begin, end, steps[k]);
    } else if (!call.output_shape) {
      const auto [begin, end] = range_in_run(call, k, steps[k]);
      x = ops::slice_between(x, x.dim(dim++), begin, end, steps[k]);
    } else {
      require(dim < std::ssize(call.output_shape.value()),
              "its shape depends on the data; give it a constant beginning and end");
      const Value first = has(options.begin_mask())
                              ? call.graph.integers(begins.shape, Shape(steps.size(), steps[k] > 0 ? 0 : -1))
                              : begins;
      x = slice_from(x, x.dim(dim), first, k, (*call.output_shape)[dim], steps[k]);
      ++dim;
    }
  }
  return x;
}

// The first and second column of a table of amounts, after `skipped` rows of zeros and up to `rank` rows.
std::pair<Shape, Shape> amounts_of(const Value& table, size_t skipped, int rank) {
  const Shape pairs = table.integers("its padding");
  require(pairs.size() % 2 == 0 && std::cmp_less_equal(skipped + pairs.size() / 2, rank),
          "it needs two amounts for each dimension");
  std::pair amounts(Shape(rank, 0), Shape(rank, 0));
  for (size_t k = 0; k < pairs.size(); ++k) {
    require(pairs[k] >= 0, "its padding is negative");
    (k % 2 == 0 ? amounts.first : amounts.second)[skipped + k / 2] = pairs[k];
  }
  return amounts;
}

Value pad(Border border, const TfliteCall& call) {
  const Value x = call.input(0);
  const auto [before, after] = amounts_of(call.input(1), 0, x.rank());
  const std::optional<Value> fill = call.optional_input(2);
  return ops::pad(x, before, after, border, fill ? ops::reshape(*fill, {})[{}] : call.zero());
}

Shape blocks_of(const TfliteCall& call) {
  const Shape blocks = call.input(1).integers("its block shape");
  validate_shape("its block shape", blocks);
  require(std::ssize(blocks) < call.input(0).rank(), "its block shape has too many dimensions");
  return blocks;
}

// Moves each pixel's place within its block into the batch: the new batch index is place * batches + batch,
// with places counted row-major. batch_to_space() is the inverse.
Value space_to_batch(const TfliteCall& call) {
  const Shape blocks = blocks_of(call);
  const auto [before, after] = amounts_of(call.input(2), 1, call.input(0).rank());
  const Value x = ops::pad(call.input(0), before, after, Border::Constant, call.zero());
  Shape shape = x.shape;
  shape[0] *= element_count(blocks);
  for (size_t k = 0; k < blocks.size(); ++k) shape[1 + k] /= blocks[k];
  const Shape strides = dense_strides(blocks);
  return call.graph.compute(shape, [&](Indices at) {
    for (size_t k = 0; k < blocks.size(); ++k)
      at[1 + k] = at[1 + k] * blocks[k] + at[0] / (x.shape[0] * strides[k]) % blocks[k];
    at[0] = at[0] % x.shape[0];
    return x[at];
  });
}

Value batch_to_space(const TfliteCall& call) {
  const Value x = call.input(0);
  const Shape blocks = blocks_of(call);
  const std::pair crops = amounts_of(call.input(2), 1, x.rank());
  Shape shape = x.shape;
  shape[0] /= element_count(blocks);
  for (size_t k = 1; k <= blocks.size(); ++k)
    shape[k] = shape[k] * blocks[k - 1] - std::min(crops.first[k], kMaxElements) -
               std::min(crops.second[k], kMaxElements);
  const Shape strides = dense_strides(blocks);
  return call.graph.compute(shape, [&](Indices at) {
    for (size_t k = 0; k < blocks.size(); ++k) {
      const Expr place = at[1 + k] + crops.first[1 + k];
      at[0] = at[0] + place % blocks[k] * (strides[k] * shape[0]);
      at[1 + k] = place / blocks[k];
    }
    return x[at];
  });
}

Value regrouped(decltype(ops::depth_to_space)* move, const Value& x, const tfl::Blocks* blocks) {
  return ops::channels_last(move(ops::channels_first(x), or_defaults(blocks).size(), true));
}

Value gather(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_Gather());
  const Value indices = call.input(1);
  return ops::gather(call.input(0), indices, call.input(0).dim(options.axis()),
                     options.batch_dims() + (options.batch_dims() < 0 ? indices.rank() : 0));
}

Value reverse(const TfliteCall& call) {
  Value x = call.input(0);
  for (const int64_t dim : call.input(1).integers("its axes"))
    x = ops::slice(x, x.dim(dim), -1, INT32_MIN, -1);
  return x;
}

// The block is moved back as far as it must be to fit.
Value update_slice(const TfliteCall& call) {
  const Value x = ops::fixed(call.input(0));
  Value block = ops::fixed(call.input(1));
  const std::vector<Expr> starts = call.input(2).sizes();
  require(block.rank() == x.rank() && starts.size() == x.shape.size() &&
              std::ranges::equal(block.shape, x.shape, std::less_equal()),
          "its update does not fit its data");
  Shape shape = block.shape;
  while (!shape.empty() && shape.back() == x.shape[shape.size() - 1]) shape.pop_back();
  const auto depth = static_cast<int>(shape.size());
  if (depth == 0) return block;
  shape.push_back(depth);
  const Value indices = call.graph.compute(shape, [&](const Indices& at) {
    Expr index = 0;
    for (int dim = 0; dim < depth; ++dim)
      index =
          select(at[depth] < dim, index, at[dim] + clamp(starts[dim], 0, x.shape[dim] - block.shape[dim]));
    return index;
  });
  return ops::scatter_nd(x, indices, block, Reduce::None);
}

void add_generators(TfliteOperators& table) {
  table.begin_family("Constants and shapes");
  table.add("SHAPE", [](const TfliteCall& call) {
    return ops::converted(ops::shape_of(call.input(0)), call.output_dtype());
  });
  table.add("RANK", [](const TfliteCall& call) {
    return call.graph.integers({}, {call.input(0).rank()}, DType::I32);
  });
  table.add("FILL",
            [](const TfliteCall& call) { return ops::expand_to(call.input(1), call.input(0).sizes()); });
  table.add("ZEROS_LIKE", [](const TfliteCall& call) {
    return call.graph.with_extents(
        ops::expand(call.graph.integers({}, {0}, call.input(0).dtype), call.input(0).shape),
        call.input(0).extents());
  });
  for (const auto& [name, draw] : {std::pair("RANDOM_UNIFORM", &ops::random_uniform),
                                   std::pair("RANDOM_STANDARD_NORMAL", &ops::random_normal)}) {
    table.add(name, [draw = draw](const TfliteCall& call) {
      const auto& options = or_defaults(call.op.options_as_Random());
      const Shape seeds{options.seed(), options.second_seed(), call.op.outputs()->Get(0)};
      const Extents shape = ops::expand_to(call.graph.reals({}, {0}), call.input(0).sizes()).extents();
      return draw(call.graph, shape,
                  static_cast<int64_t>(hash_of(fmt::to_string(fmt::join(seeds, " "))).low));
    });
  }
  table.add("RANGE",
            [](const TfliteCall& call) { return ops::range(call.input(0), call.input(1), call.input(2)); });
  table.add("ONE_HOT", [](const TfliteCall& call) {
    return ops::one_hot(call.input(0), call.input(1).integer("its depth"),
                        or_defaults(call.op.options_as_OneHot()).axis(), ops::reshape(call.input(2), {})[{}],
                        ops::reshape(call.input(3), {})[{}], false);
  });
}

}  // namespace

void add_movement(TfliteOperators& table) {
  table.begin_family("Movement");
  table.add("RESHAPE", reshape);
  table.add("SQUEEZE", [](const TfliteCall& call) {
    return ops::squeeze(call.input(0), shape_from(or_defaults(call.op.options_as_Squeeze()).values()));
  });
  table.add("EXPAND_DIMS", [](const TfliteCall& call) {
    return ops::unsqueeze(call.input(0), {call.input(1).integer("its axis")});
  });
  table.add("TRANSPOSE", transpose);
  table.add("CONCATENATION", concatenation);
  table.add("PACK", pack);
  table.add("UNPACK", unpack);
  table.add("SPLIT", split);
  table.add("SPLIT_V", split_unevenly);
  table.add("SLICE", slice);
  table.add("STRIDED_SLICE", strided_slice);
  table.add("REVERSE_V2", reverse);
  table.add("PAD", std::bind_front(pad, Border::Constant));
  table.add("PADV2", std::bind_front(pad, Border::Constant));
  table.add("MIRROR_PAD", [](const TfliteCall& call) {
    return pad(or_defaults(call.op.options_as_MirrorPad()).repeats_edge() ? Border::Mirror : Border::Reflect,
               call);
  });
  table.add("BROADCAST_TO",
            [](const TfliteCall& call) { return ops::expand_to(call.input(0), call.input(1).sizes()); });
  table.add("TILE", [](const TfliteCall& call) {
    return ops::tile(call.input(0), call.input(1).integers("its multiples"));
  });
  table.add("GATHER", gather);
  table.add("GATHER_ND",
            [](const TfliteCall& call) { return ops::gather_nd(call.input(0), call.input(1), 0); });
  table.add("EMBEDDING_LOOKUP", [](const TfliteCall& call) {
    return ops::gather(call.input(1), call.input(0), call.input(1).dim(0));
  });
  table.add("SCATTER_ND", [](const TfliteCall& call) {
    const Value zeros =
        ops::expand_to(call.graph.integers({}, {0}, call.input(1).dtype), call.input(2).sizes());
    return ops::scatter_nd(zeros, call.input(0), call.input(1), Reduce::Sum);
  });
  table.add("DYNAMIC_UPDATE_SLICE", update_slice);
  table.add("REVERSE_SEQUENCE", [](const TfliteCall& call) {
    const auto& options = or_defaults(call.op.options_as_ReverseSequence());
    const Value x = call.input(0);
    return ops::reversed_up_to(x, call.input(1), x.dim(options.axis()), x.dim(options.batch_axis()));
  });
  table.add("DENSIFY", [](const TfliteCall& call) {
    return call.input(0);
  });  // Constants are made dense as they are read.
  table.add("DEPTH_TO_SPACE", [](const TfliteCall& call) {
    return regrouped(ops::depth_to_space, call.input(0), call.op.options_as_DepthToSpace());
  });
  table.add("SPACE_TO_DEPTH", [](const TfliteCall& call) {
    return regrouped(ops::space_to_depth, call.input(0), call.op.options_as_SpaceToDepth());
  });
  table.add("SPACE_TO_BATCH_ND", space_to_batch);
  table.add("BATCH_TO_SPACE_ND", batch_to_space);
  add_generators(table);
}

}  // namespace hone
