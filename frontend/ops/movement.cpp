#include "frontend/ops/movement.h"

#include <algorithm>
#include <numeric>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"
#include "ir/validate.h"

namespace hone::ops {
namespace {

Shape dims_in_order(int rank) {
  Shape dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

void require_within(const Value& indices, int64_t extent) {
  require(!is_float(indices.dtype), "its indices must be integers");
  if (!indices.is_constant()) return;
  for (const int64_t index : indices.integers("its indices"))
    require(index >= -extent && index < extent, "the index {} is out of range for an extent of {}", index,
            extent);
}

void require_blocks(const Value& x, int64_t block) {
  require(x.rank() == 4 && block >= 1 && block <= kMaxElements >> 16,
          "it takes 4 dimensions and a positive block size");
}

}  // namespace

Value reshape(const Value& x, Shape shape) {
  const std::string mismatch =
      fmt::format("[{}] cannot be reshaped to [{}]", fmt::join(x.shape, ", "), fmt::join(shape, ", "));
  if (x.elements() == 0) {
    require(std::ranges::count(shape, 0) > 0 || std::ranges::count(shape, -1) == 1, "{}", mismatch);
    std::ranges::replace(shape, -1, 0);
    return x.graph->constant(x.dtype, shape, {});
  }
  require(std::ranges::all_of(shape, [](int64_t extent) { return extent > 0 || extent == -1; }), "{}",
          mismatch);
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  validate_shape("its result", shape);
  if (open != shape.end()) *open = x.elements() / element_count(shape);
  require(element_count(shape) == x.elements(), "{}", mismatch);
  if (shape == x.shape) return x;
  if (x.is_counted()) return x.graph->with_extents(reshape(uncounted(x), shape), carried_over(x, shape));
  return x.graph->compute(shape, [&](const Indices& at) {
    // Flattens the result's indices to an offset, and splits that by the operand's extents.
    Expr rest = offset_of(at, dense_strides(shape));
    Indices source(x.shape.size());
    for (int dim = x.rank() - 1; dim >= 0; rest = rest / x.shape[dim], --dim)
      source[dim] = rest % x.shape[dim];
    return x[source];
  });
}

Value squeeze(const Value& x, const Shape& dims) {
  constexpr int64_t kDropped = -1;
  Shape shape = x.shape;
  for (const int64_t dim : dims) {
    if (const Extent extent = x.extent(x.dim(dim)); extent.count)
      return squeeze(resized(x, x.dim(dim), agreed(*x.graph, extent, {1})), dims);
    require(x.shape[x.dim(dim)] == 1, "dimension {} has extent {}, not 1", dim, x.shape[x.dim(dim)]);
    shape[x.dim(dim)] = kDropped;
  }
  std::erase(shape, dims.empty() ? 1 : kDropped);
  return reshape(x, shape);
}

Value unsqueeze(const Value& x, const Shape& dims) {
  Value result{.shape = Shape(x.shape.size() + dims.size(), 0)};
  for (const int64_t dim : dims)
    require(std::exchange(result.shape[result.dim(dim)], 1) == 0, "it names axis {} twice", dim);
  auto next = x.shape.begin();
  for (int64_t& extent : result.shape) extent = extent == 0 ? *next++ : 1;
  return reshape(x, result.shape);
}

Value along(const Value& vector, int dim, int rank) {
  require(dim < rank, "it takes at least {} dimensions", dim + 1);
  Shape shape(rank - dim, 1);
  shape[0] = vector.elements();
  return reshape(vector, shape);
}

Value transpose(const Value& x, const Shape& order) {
  require(std::ranges::is_permutation(order, dims_in_order(x.rank())), "[{}] is no order of {} dimension(s)",
          fmt::join(order, ", "), x.rank());
  Shape shape;
  for (const int64_t dim : order) shape.push_back(x.shape[dim]);
  return x.graph->compute(shape, [&](const Indices& at) {
    Indices source(at.size());
    for (size_t k = 0; k < at.size(); ++k) source[order[k]] = at[k];
    return x[source];
  });
}

Value channels_first(const Value& x) {
  Shape order = dims_in_order(x.rank());
  std::rotate(order.begin() + x.dim(1), order.end() - 1, order.end());
  return transpose(x, order);
}

Value channels_last(const Value& x) {
  Shape order = dims_in_order(x.rank());
  const auto channels = order.begin() + x.dim(1);
  std::rotate(channels, channels + 1, order.end());
  return transpose(x, order);
}

Value slice(const Value& x, int dim, int64_t begin, int64_t end, int64_t step) {
  require(step != 0, "a step is 0");
  if (x.extent(dim).count) return slice_between(x, dim, begin, end, step);
  const int64_t extent = x.shape[dim];
  // A backward slice may stop at -1, just before the first element.
  const int64_t least = step > 0 ? 0 : -1;
  begin = std::clamp(begin < 0 ? begin + extent : begin, least, extent + least);
  end = std::clamp(end < 0 ? end + extent : end, least, extent + least);
  step = std::clamp(step, -extent - 1, extent + 1);
  Shape shape = x.shape;
  shape[dim] = std::max<int64_t>(ceil_div(step > 0 ? end - begin : begin - end, std::abs(step)), 0);
  if (element_count(shape) == 0) return x.graph->constant(x.dtype, shape, {});
  if (shape == x.shape && step == 1) return x;
  return x.graph->compute(shape, [&](Indices at) {
    at[dim] = at[dim] * step + begin;
    return x[at];
  });
}

std::vector<Value> split(const Value& x, int dim, const Shape& extents) {
  std::vector<Value> parts;
  int64_t begin = 0;
  for (const int64_t extent : extents) {
    if (extent < 0 || extent > x.shape[dim] - begin) break;
    parts.push_back(slice(x, dim, begin, begin + extent));
    begin += extent;
  }
  require(!parts.empty() && parts.size() == extents.size() && begin == x.shape[dim],
          "an extent of {} does not split into [{}]", x.shape[dim], fmt::join(extents, ", "));
  return parts;
}

Value concatenate(std::vector<Value> parts, int64_t dim) {
  require(!parts.empty(), "it has no inputs");
  const Value first = parts[0];
  const auto is_empty = [](const Value& part) { return part.elements() == 0; };
  if (std::ranges::all_of(parts, is_empty)) {
    Shape shape = first.shape;
    for (const Value& part : std::span(parts).subspan(1)) shape[first.dim(dim)] += part.shape[part.dim(dim)];
    return reshape(first, shape);
  }
  std::erase_if(parts, is_empty);
  if (parts.size() == 1) return parts[0];
  const int joined = parts[0].dim(dim);
  if (std::ranges::any_of(parts, &Value::is_counted)) return concatenate_counted(std::move(parts), joined);
  for (const Value& part : parts) {
    Shape shape = part.shape;
    if (part.rank() > joined) shape[joined] = parts[0].shape[joined];
    require(shape == parts[0].shape && part.dtype == parts[0].dtype,
            "its inputs differ in type, or in shape off the axis");
  }
  return first.graph->concatenate(parts, joined);
}

Value expand(const Value& x, const Shape& shape) {
  return x.graph->compute(broadcast_shapes(x.shape, shape),
                          [&](const Indices& at) { return broadcast_at(x, at); });
}

Value tile(const Value& x, const Shape& repeats) {
  require(repeats.size() == x.shape.size(), "it needs one count for each dimension");
  Shape shape = x.shape;
  for (int dim = 0; dim < x.rank(); ++dim)
    shape[dim] *= std::clamp<int64_t>(repeats[dim], -1, kMaxElements + 1);
  return x.graph->compute(shape, [&](Indices at) {
    for (int dim = 0; dim < x.rank(); ++dim) at[dim] = at[dim] % x.shape[dim];
    return x[at];
  });
}

Expr index_within(const Expr& index, int64_t extent, Border border) {
  if (border == Border::Wrap) return index % extent;
  if (border == Border::Constant || border == Border::Edge || extent == 1) return clamp(index, 0, extent - 1);
  // Reflections repeat: a b c gives the period a b c b for Reflect, and a b c c b a for Mirror.
  const int64_t period = border == Border::Reflect ? 2 * extent - 2 : 2 * extent;
  const Expr phase = index % period;
  return min(min(phase, (border == Border::Reflect ? period : period - 1) - phase), extent - 1);
}

Value pad(const Value& x, const Shape& before, const Shape& after, Border border, const Expr& fill) {
  require(before.size() == x.shape.size() && after.size() == x.shape.size(),
          "it needs two amounts for each dimension");
  if (x.is_counted() && border == Border::Constant)
    return pad_by(x, {before.begin(), before.end()}, {after.begin(), after.end()}, fill);
  Value kept = x;
  Shape shape = x.shape;
  for (int dim = 0; dim < x.rank(); ++dim) {
    require(Interval{-kMaxElements, kMaxElements}.contains(
                {std::min(before[dim], after[dim]), std::max(before[dim], after[dim])}),
            "its padding is too large");
    const int64_t end = std::max<int64_t>(x.shape[dim] + std::min<int64_t>(after[dim], 0), 0);
    kept = slice(kept, dim, std::max<int64_t>(-before[dim], 0), end);
    shape[dim] += before[dim] + after[dim];
  }
  if (kept.elements() == 0 && border == Border::Constant)
    return x.graph->compute(shape, [&](const Indices&) { return cast(x.dtype, fill); });
  require(kept.elements() > 0, "it has no elements to repeat");
  if (shape == kept.shape) return kept;
  return x.graph->compute(shape, [&](Indices at) {
    Expr is_inside = boolean(true);
    for (int dim = 0; dim < x.rank(); ++dim) {
      const int64_t first = std::max<int64_t>(before[dim], 0);
      is_inside = is_inside && at[dim] >= first && at[dim] < first + kept.shape[dim];
      at[dim] = at[dim] - first;
      if (border != Border::Constant && shape[dim] != kept.shape[dim])
        at[dim] = index_within(at[dim], kept.shape[dim], border);
    }
    return border == Border::Constant ? select(is_inside, kept[at], fill) : kept[at];
  });
}

// An i64 is clamped before it is narrowed, so that it cannot wrap.
Expr checked_index(const Expr& index, const Extent& extent) {
  const int64_t most = extent.capacity;
  const Expr narrow =
      index.dtype() == DType::I64 ? cast(DType::I32, clamp(index, -most, most)) : cast(DType::I32, index);
  const Expr wrapped = select(narrow < 0, narrow + extent.size(), narrow);
  return clamp(extent.count ? min(wrapped, extent.size() - 1) : wrapped, 0, most - 1);
}

Value gather(const Value& x, const Value& indices, int dim, int batch_dims) {
  require_within(indices, x.shape[dim]);
  require(batch_dims >= 0 && batch_dims <= std::min(dim, indices.rank()) &&
              std::equal(x.shape.begin(), x.shape.begin() + batch_dims, indices.shape.begin()),
          "its batch dimensions do not fit");
  const int added = indices.rank() - batch_dims;
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + dim), indices.shape.begin() + batch_dims, indices.shape.end());
  const Value whole = uncounted(x, {dim});
  return x.graph->compute(shape, [&](Indices at) {
    Indices which(at.begin(), at.begin() + batch_dims);
    which.insert(which.end(), at.begin() + dim, at.begin() + dim + added);
    at.insert(at.erase(at.begin() + dim, at.begin() + dim + added),
              checked_index(indices[which], x.extent(dim)));
    return whole[at];
  });
}

Value gather_elements(const Value& x, const Value& indices, int dim) {
  require_within(indices, x.shape[dim]);
  for (int k = 0; k < x.rank(); ++k)
    require(indices.rank() == x.rank() && (k == dim || indices.shape[k] <= x.shape[k]),
            "its indices' shape does not fit its data");
  const Value whole = uncounted(x);
  return x.graph->compute(indices.shape, [&](Indices at) {
    at[dim] = checked_index(indices[at], x.extent(dim));
    return whole[at];
  });
}

Value gather_nd(const Value& x, const Value& indices, int batch_dims) {
  const int64_t depth = indices.shape[indices.dim(-1)];
  require(!is_float(indices.dtype) && batch_dims >= 0 && batch_dims < indices.rank() &&
              batch_dims + depth <= x.rank() &&
              std::equal(x.shape.begin(), x.shape.begin() + batch_dims, indices.shape.begin()),
          "its indices do not fit its data");
  Shape shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), x.shape.begin() + batch_dims + depth, x.shape.end());
  Shape indexed = dims_from(x, batch_dims);
  indexed.resize(depth);
  const Value whole = uncounted(x, indexed);
  return x.graph->compute(shape, [&](const Indices& at) {
    Indices source(at.begin(), at.begin() + batch_dims);
    for (int k = 0; k < depth; ++k) {
      Indices which(at.begin(), at.begin() + indices.rank() - 1);
      which.emplace_back(k);
      source.push_back(checked_index(indices[which], x.extent(batch_dims + k)));
    }
    source.insert(source.end(), at.begin() + indices.rank() - 1, at.end());
    return whole[source];
  });
}

Value reversed_up_to(const Value& x, const Value& lengths, int dim, int batch_dim) {
  require(dim != batch_dim && lengths.shape == Shape{x.shape[batch_dim]} && !is_float(lengths.dtype),
          "it needs one length for each of its batch");
  const Value whole = uncounted(x, {dim});
  return resized(x.graph->compute(x.shape,
                                  [&](Indices at) {
                                    const Expr length = cast(
                                        DType::I32,
                                        clamp(cast(DType::I64, lengths[{at[batch_dim]}]), 0, x.shape[dim]));
                                    at[dim] = clamp(select(at[dim] < length, length - 1 - at[dim], at[dim]),
                                                    0, x.shape[dim] - 1);
                                    return whole[at];
                                  }),
                 dim, x.extent(dim));
}

Value depth_to_space(const Value& x, int64_t block, bool block_first) {
  require_blocks(x, block);
  const int64_t channels = x.shape[1] / (block * block);
  require(channels * block * block == x.shape[1], "{} channels do not make blocks of {}", x.shape[1], block);
  return x.graph->compute(
      {x.shape[0], channels, x.shape[2] * block, x.shape[3] * block}, [&](const Indices& at) {
        const Expr place = at[2] % block * block + at[3] % block;
        return x[{at[0], block_first ? place * channels + at[1] : at[1] * block * block + place,
                  at[2] / block, at[3] / block}];
      });
}

Value space_to_depth(const Value& x, int64_t block, bool block_first) {
  require_blocks(x, block);
  require(x.shape[2] % block == 0 && x.shape[3] % block == 0, "{}x{} pixels do not make blocks of {}",
          x.shape[2], x.shape[3], block);
  const int64_t channels = x.shape[1];
  return x.graph->compute(
      {x.shape[0], channels * block * block, x.shape[2] / block, x.shape[3] / block}, [&](const Indices& at) {
        const Expr place = block_first ? at[1] / channels : at[1] % (block * block);
        const Expr channel = block_first ? at[1] % channels : at[1] / (block * block);
        return x[{at[0], channel, at[2] * block + place / block, at[3] * block + place % block}];
      });
}

}  // namespace hone::ops
