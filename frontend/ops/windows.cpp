#include "frontend/ops/windows.h"

#include <algorithm>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"

namespace hone::ops {
namespace {

constexpr size_t kFirstOfSpace = 2;

Shape taps_of(const Windows& windows) {
  Shape taps;
  for (const Window& window : windows) taps.push_back(window.taps);
  return taps;
}

Shape result_shape(const Value& x, int64_t channels, const Windows& windows, bool rounds_up) {
  Shape shape{x.shape[0], channels};
  for (const Window& window : windows) {
    const int64_t extent = x.shape[shape.size()];
    require(std::min(window.pad_before, window.pad_after) >= 0 &&
                std::max(window.pad_before, window.pad_after) <= kMaxElements,
            "its padding is negative or too large");
    const int64_t room = extent + window.pad_before + window.pad_after - window.span();
    int64_t last = rounds_up ? ceil_div(room, window.stride) : floor_div(room, window.stride);
    require(!rounds_up || !x.extent(static_cast<int>(shape.size())).count,
            "it cannot round up a size that changes from run to run");
    if (rounds_up && last * window.stride >= extent + window.pad_before) --last;
    require(last >= 0, "a window of {} is larger than the padded extent of {}", window.span(),
            room + window.span());
    shape.push_back(last + 1);
  }
  return shape;
}

// What lies past the counts of space is padding too.
Value whole_space(const Value& x, const Expr& fill) {
  const Shape space = dims_from(x, kFirstOfSpace);
  return uncounted(masked(x, space, fill), space);
}

// Pads `x` as far as the windows of a result reach. As padding is a stage of its own, the reduction that
// reads it has no border tests.
Value padded_for(const Shape& result, const Value& x, const Windows& windows, const Expr& fill) {
  Shape before(kFirstOfSpace, 0);
  Shape after(kFirstOfSpace, 0);
  for (const Window& window : windows) {
    const size_t dim = before.size();
    before.push_back(window.pad_before);
    after.push_back(std::max<int64_t>(
        (result[dim] - 1) * window.stride + window.span() - window.pad_before - x.shape[dim], 0));
  }
  return pad(whole_space(x, fill), before, after, Border::Constant, fill);
}

// Gives a result the counts that follow from those of the data's space.
Value with_counts_of(const Value& x, const Value& result, const Windows& windows,
                     const std::function<Expr(const Expr&, const Window&)>& size) {
  Extents extents = result.extents();
  for (int dim = kFirstOfSpace; dim < x.rank(); ++dim) {
    if (x.extent(dim).count)
      extents[dim] = x.graph->extent_of(size(x.extent(dim).size(), windows[dim - kFirstOfSpace]));
  }
  return resized(result, extents);
}

Expr size_after(const Expr& size, const Window& window) {
  return (size + (window.pad_before + window.pad_after - window.span())) / window.stride + 1;
}

// `at` is a result's indices and then a tap's. Gives the indices in the padded data.
Indices slid(const Indices& at, const Windows& windows) {
  Indices source{at[0], at[1]};
  for (const Window& window : windows)
    source.push_back(at[source.size()] * window.stride +
                     at[source.size() + windows.size()] * window.dilation);
  return source;
}

// The data's channel that a filter reads as the `channel`-th of its group.
Expr channel_in_group(const Expr& filter, const Expr& channel, const Value& weights, int64_t groups) {
  return filter / (weights.shape[0] / groups) * weights.shape[1] + channel;
}

Value biased(const Value& result, const std::optional<Value>& bias) {
  if (!bias) return result;
  require(bias->elements() == result.shape[1], "its bias has {} elements for {} filters", bias->elements(),
          result.shape[1]);
  return zip(result, along(*bias, 1, result.rank()), Op::Add);
}

void require_weights(const Value& x, const Value& weights, const Windows& windows, int64_t groups,
                     bool is_transposed) {
  const bool fits = weights.rank() == x.rank() && weights.elements() > 0 && groups >= 1 &&
                    weights.shape[0] % groups == 0 &&
                    x.shape[1] == (is_transposed ? weights.shape[0] : weights.shape[1] * groups) &&
                    Shape(weights.shape.begin() + kFirstOfSpace, weights.shape.end()) == taps_of(windows);
  require(fits, "weights of [{}] do not fit data of [{}] in {} group(s)", fmt::join(weights.shape, ", "),
          fmt::join(x.shape, ", "), groups);
}

}  // namespace

Windows make_windows(const Value& x, const Shape& taps, const Shape& strides, const Shape& dilations) {
  require(x.rank() > 2, "it takes a batch, channels and at least one more dimension");
  for (const Shape& each : {taps, strides, dilations}) {
    require(each.size() + kFirstOfSpace == x.shape.size() && std::ranges::min(each) >= 1 &&
                std::ranges::max(each) <= kMaxElements,
            "its kernel, strides and dilations need {} positive number(s) each, not [{}]", x.rank() - 2,
            fmt::join(each, ", "));
  }
  Windows windows;
  for (size_t k = 0; k < taps.size(); ++k) windows.push_back({taps[k], strides[k], dilations[k]});
  return windows;
}

Windows padded_to_same(Windows windows, const Extents& data, bool odd_first) {
  for (size_t k = 0; k < windows.size(); ++k) {
    Window& window = windows[k];
    const auto& [extent, count] = data[kFirstOfSpace + k];
    require(window.stride == 1 || !count,
            "its SAME padding would change from run to run with its size; fix that size");
    const int64_t total =
        std::max<int64_t>(round_up(extent, window.stride) - window.stride + window.span() - extent, 0);
    window.pad_before = (total + (odd_first ? 1 : 0)) / 2;
    window.pad_after = total - window.pad_before;
  }
  return windows;
}

Value convolution(const Value& x, const Value& weights, const std::optional<Value>& bias,
                  const Windows& windows, int64_t groups, const std::optional<Expr>& fill) {
  require_weights(x, weights, windows, groups, false);
  const Shape shape = result_shape(x, weights.shape[0], windows, false);
  const Value padded = padded_for(shape, x, windows, fill.value_or(literal(x.dtype, 0)));
  Shape reduced = taps_of(windows);
  reduced.push_back(weights.shape[1]);
  const Value sums = x.graph->reduce(Reduce::Sum, shape, reduced, [&](const Indices& at) {
    Indices source = slid(at, windows);
    source[1] = channel_in_group(at[1], at.back(), weights, groups);
    Indices tap{at[1], at.back()};
    tap.insert(tap.end(), at.begin() + x.rank(), at.end() - 1);
    return product(padded[source], weights[tap]);
  });
  return biased(with_counts_of(x, sums, windows, size_after), bias);
}

// Written as a gather, with no zeros put between the data. A result meets only every stride-th tap, from a
// phase that its place decides. With p = o + pad_before and the stride s:
//
//   out[o] = sum over j of x[p / s - j] * w[p % s + j * s]
//
// With 4 taps and a stride of 2, an even p takes the taps 0 and 2, and an odd p the taps 1 and 3.
Value transposed_convolution(const Value& x, const Value& weights, const std::optional<Value>& bias,
                             const Windows& windows, int64_t groups) {
  require_weights(x, weights, windows, groups, true);
  const int64_t depth = x.shape[1] / groups;
  const int64_t group_filters = weights.shape[1];
  Shape shape{x.shape[0], group_filters * groups};
  Shape spread{shape[1], depth};
  Shape reduced;
  Shape before(kFirstOfSpace, 0);
  Shape after(kFirstOfSpace, 0);
  for (const Window& window : windows) {
    const int64_t extent = x.shape[shape.size()];
    require(Interval{-kMaxElements, kMaxElements}.contains({std::min(window.pad_before, window.pad_after),
                                                            std::max(window.pad_before, window.pad_after)}),
            "its padding is too large");
    shape.push_back((extent - 1) * window.stride + window.span() - window.pad_before - window.pad_after);
    reduced.push_back(ceil_div(window.span(), window.stride));
    spread.push_back(reduced.back() * window.stride);
    before.push_back(std::max<int64_t>(reduced.back() - 1 - floor_div(window.pad_before, window.stride), 0));
    after.push_back(
        std::max<int64_t>(floor_div(shape.back() - 1 + window.pad_before, window.stride) + 1 - extent, 0));
  }
  reduced.push_back(depth);

  // The weights with filters first, and with zeros for the dilation and up to a whole number of strides, so
  // that every phase has equally many taps.
  const Value taps = x.graph->compute(spread, [&](const Indices& at) {
    Indices source{at[0] / group_filters * depth + at[1], at[0] % group_filters};
    Expr is_tap = boolean(true);
    for (const Window& window : windows) {
      const Expr& place = at[source.size()];
      is_tap = is_tap && place < window.span() && equal(place % window.dilation, 0);
      source.push_back(min(place / window.dilation, window.taps - 1));
    }
    return select(is_tap, weights[source], 0);
  });
  const Value padded =
      pad(whole_space(x, literal(x.dtype, 0)), before, after, Border::Constant, literal(x.dtype, 0));
  const Value sums = x.graph->reduce(Reduce::Sum, shape, reduced, [&](const Indices& at) {
    Indices source{at[0], channel_in_group(at[1], at.back(), taps, groups)};
    Indices tap{at[1], at.back()};
    for (const Window& window : windows) {
      const Expr place = at[source.size()] + window.pad_before;
      const Expr& step = at[source.size() + windows.size()];
      tap.push_back(place % window.stride + step * window.stride);
      source.push_back(place / window.stride - step + before[source.size()]);
    }
    return product(padded[source], taps[tap]);
  });
  const auto grown = [](const Expr& size, const Window& window) {
    return (size - 1) * window.stride + (window.span() - window.pad_before - window.pad_after);
  };
  return biased(with_counts_of(x, sums, windows, grown), bias);
}

Value pool(Reduce kind, const Value& x, const Windows& windows, bool rounds_up,
           const std::optional<Expr>& fill) {
  const Shape shape = result_shape(x, x.shape[1], windows, rounds_up);
  const Value padded = padded_for(shape, x, windows, fill.value_or(identity_of(kind, x.dtype)));
  const DType dtype = kind == Reduce::Sum && is_narrow(x.dtype) ? DType::I32 : x.dtype;
  const Value result = x.graph->reduce(kind, shape, taps_of(windows), [&](const Indices& at) {
    return cast(dtype, padded[slid(at, windows)]);
  });
  return with_counts_of(x, result, windows, size_after);
}

Value average_pool(const Value& x, const Windows& windows, bool rounds_up, bool counts_padding,
                   const std::optional<Expr>& zero_point) {
  const Value sums = pool(Reduce::Sum, x, windows, rounds_up, zero_point);
  return x.graph->compute(sums.shape, [&](const Indices& at) {
    // The taps that count form a box, so the divisor is the product of their numbers along each dimension.
    Expr count = 1;
    for (size_t k = 0; k < windows.size(); ++k) {
      const Window& window = windows[k];
      const int64_t first = counts_padding ? -window.pad_before : 0;
      const Extent extent = x.extent(static_cast<int>(kFirstOfSpace + k));
      const Expr last = extent.size() + (counts_padding ? window.pad_after - 1 : -1);
      const Expr start = at[kFirstOfSpace + k] * window.stride - window.pad_before;
      const Expr first_tap = max(-((start - first) / window.dilation), 0);
      const Expr last_tap = min((last - start) / window.dilation, window.taps - 1);
      count = count * max(last_tap - first_tap + 1, 1);
    }
    if (is_float(x.dtype)) return sums[at] * (1 / cast(DType::F32, count));
    if (zero_point)
      return cast(DType::F32, sums[at] - product(*zero_point, element_count(taps_of(windows)))) /
             cast(DType::F32, count);
    const Expr size = (apply(Op::Abs, {sums[at]}) + count / 2) / count;
    return cast(x.dtype, select(sums[at] < 0, -size, size));
  });
}

Value offsets_of_maxima(const Value& x, const Value& maxima, const Windows& windows, bool is_column_major) {
  require(!x.is_counted(), "it cannot give the indices in a tensor whose size changes from run to run");
  const Value padded = padded_for(maxima.shape, x, windows, identity_of(Reduce::Max, x.dtype));
  const Shape strides = dense_strides(x.shape);
  const Value first = x.graph->reduce(Reduce::Min, maxima.shape, taps_of(windows), [&](const Indices& at) {
    Indices source = slid(at, windows);
    Expr is_it = equal(padded[source], maxima[{at.begin(), at.begin() + x.rank()}]);
    for (size_t dim = kFirstOfSpace; dim < source.size(); ++dim) {
      source[dim] = source[dim] - windows[dim - kFirstOfSpace].pad_before;
      is_it = is_it && source[dim] >= 0 && source[dim] < x.shape[dim];
    }
    return select(is_it, offset_of(source, strides), x.elements() - 1);
  });
  return map(first, [&](const Expr& offset) {
    Expr reordered = offset - offset % strides[1];
    int64_t stride = 1;
    for (size_t dim = kFirstOfSpace; dim < x.shape.size(); stride *= x.shape[dim++])
      reordered = reordered + offset / strides[dim] % x.shape[dim] * stride;
    return cast(DType::I64, is_column_major ? reordered : offset);
  });
}

}  // namespace hone::ops
