// Convolutions and pools over any number of dimensions. Data is batch, channels, then space.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// A sliding window along one dimension of space. Tap k of result i reads the element
// i * stride + k * dilation - pad_before.
struct Window {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t span() const { return (taps - 1) * dilation + 1; }
};
using Windows = std::vector<Window>;

// Without padding. Each list needs one sensible number for each dimension of `x`'s space.
Windows make_windows(const Value& x, const Shape& taps, const Shape& strides, const Shape& dilations);

// SAME padding, which gives ceil(extent / stride) results. An odd element of padding goes behind, or with
// `odd_first` in front.
Windows padded_to_same(Windows windows, const Extents& data, bool odd_first = false);

// `weights` is filters, channels of a group, then taps. The padding holds `fill`, by default 0. Narrow
// integers are summed in i32.
Value convolution(const Value& x, const Value& weights, const std::optional<Value>& bias,
                  const Windows& windows, int64_t groups, const std::optional<Expr>& fill = {});

// `weights` is channels, filters of a group, then taps. The windows' padding is cut from the result; where it
// is negative, the result grows.
Value transposed_convolution(const Value& x, const Value& weights, const std::optional<Value>& bias,
                             const Windows& windows, int64_t groups);

// With `rounds_up`, a last window may reach past the padding, as long as it starts before the data ends. The
// padding holds `fill`, by default the reduction's identity.
Value pool(Reduce kind, const Value& x, const Windows& windows, bool rounds_up,
           const std::optional<Expr>& fill = {});

// `counts_padding` says whether the divisor includes taps in the padding. Of integers, halves round away from
// zero; with a zero point, the result is their mean distance from it, as a float.
Value average_pool(const Value& x, const Windows& windows, bool rounds_up, bool counts_padding,
                   const std::optional<Expr>& zero_point = {});

// The flat i64 offset in `x` of each of a max pool's results; among equals, the first in row-major order.
// `is_column_major` changes only how the dimensions of space are counted in that offset.
Value offsets_of_maxima(const Value& x, const Value& maxima, const Windows& windows, bool is_column_major);

}  // namespace hone::ops
