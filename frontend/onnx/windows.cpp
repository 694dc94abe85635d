// Lowers ONNX's convolutions and pools, whose data already has channels first.
#include "frontend/ops/windows.h"

#include <algorithm>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"

namespace hone {
namespace {

enum class AutoPad : uint8_t { Given, Valid, SameUpper, SameLower };

AutoPad auto_pad_of(OnnxNode& node) {
  return node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Given},
                                           {"", AutoPad::Given},
                                           {"VALID", AutoPad::Valid},
                                           {"SAME_UPPER", AutoPad::SameUpper},
                                           {"SAME_LOWER", AutoPad::SameLower}});
}

// With the padding that `pads` gives.
ops::Windows given_windows(OnnxNode& node, const Value& x, const std::optional<Value>& weights) {
  require(!weights || weights->rank() > 2, "its weights need at least 3 dimensions");
  const Shape taps = node.integers(
      "kernel_shape",
      weights ? std::optional(Shape(weights->shape.begin() + 2, weights->shape.end())) : std::nullopt);
  const Shape ones(taps.size(), 1);
  ops::Windows windows =
      ops::make_windows(x, taps, node.integers("strides", ones), node.integers("dilations", ones));
  const Shape none(2 * taps.size(), 0);
  const Shape pads = node.integers("pads", none);
  require(pads.size() == none.size() && std::ranges::min(pads) >= -kMaxElements &&
              std::ranges::max(pads) <= kMaxElements,
          "its pads need two sensible numbers for each dimension of space");
  require(pads == none || auto_pad_of(node) == AutoPad::Given, "it has both pads and auto_pad");
  for (size_t k = 0; k < taps.size(); ++k) {
    windows[k].pad_before = pads[k];
    windows[k].pad_after = pads[k + taps.size()];
  }
  return windows;
}

// With auto_pad, the specification's formulas give the same extents either way.
bool rounds_up(OnnxNode& node) {
  return node.flag("ceil_mode") && auto_pad_of(node) == AutoPad::Given;
}

Value conv(OnnxNode& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  return ops::convolution(x, weights, node.optional_input(2), windows_of(node, x, weights),
                          node.integer("group", 1));
}

// Here padding is cut from the full result. With output_shape or SAME, the amount is whatever exceeds the
// wanted extent, split between the two ends. output_padding lengthens the far end.
Value conv_transpose(OnnxNode& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  ops::Windows windows = given_windows(node, x, weights);
  const AutoPad mode = auto_pad_of(node);
  const Shape added = node.integers("output_padding", Shape(windows.size(), 0));
  Shape wanted = node.integers("output_shape", Shape());
  if (wanted.size() == x.shape.size()) wanted.erase(wanted.begin(), wanted.begin() + 2);
  const auto fits = [&](const Shape& list) {
    return list.size() == windows.size() && std::ranges::min(list) >= 0 &&
           std::ranges::max(list) <= kMaxElements;
  };
  require(fits(added) && (wanted.empty() || fits(wanted)),
          "its output_padding and output_shape need a sensible number for each dimension of space");

  for (size_t k = 0; k < windows.size(); ++k) {
    ops::Window& window = windows[k];
    const int64_t extent = x.shape[2 + k];
    if (!wanted.empty() || mode >= AutoPad::SameUpper) {
      const int64_t whole = (extent - 1) * window.stride + window.span() + added[k];
      const int64_t excess = whole - (wanted.empty() ? std::min(extent * window.stride, whole) : wanted[k]);
      window.pad_before = std::max<int64_t>((excess + (mode == AutoPad::SameUpper ? 0 : 1)) / 2, 0);
      window.pad_after = excess - window.pad_before;
    }
    window.pad_after -= added[k];
  }
  return ops::transposed_convolution(x, weights, node.optional_input(2), windows, node.integer("group", 1));
}

Results max_pool(OnnxNode& node) {
  const Value x = node.input(0);
  const ops::Windows windows = windows_of(node, x);
  const bool is_column_major = node.flag("storage_order");
  const Value maxima = ops::pool(Reduce::Max, x, windows, rounds_up(node));
  if (!node.is_output_used(1)) return maxima;
  return std::vector{maxima, ops::offsets_of_maxima(x, maxima, windows, is_column_major)};
}

// (the sum of |x|^p)^(1 / p)
Value lp_pool(OnnxNode& node, const std::function<Value(const Value&)>& sum) {
  const auto p =
      static_cast<float>(node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2)));
  const Value sizes = ops::map(node.input(0), Op::Abs);
  return ops::power(sum(ops::power(sizes, node.graph().reals({}, {p}))), node.graph().reals({}, {1 / p}));
}

}  // namespace

ops::Windows windows_of(OnnxNode& node, const Value& x, const std::optional<Value>& weights) {
  const ops::Windows windows = given_windows(node, x, weights);
  const AutoPad mode = auto_pad_of(node);
  return mode >= AutoPad::SameUpper ? ops::padded_to_same(windows, x.extents(), mode == AutoPad::SameLower)
                                    : windows;
}

Value average_pool(OnnxNode& node, const Value& x, const std::optional<Expr>& zero_point) {
  return ops::average_pool(x, windows_of(node, x), rounds_up(node), node.flag("count_include_pad"),
                           zero_point);
}

void add_windows(OnnxOperators& table) {
  table.begin_family("Convolutions and pools");
  table.add("Conv", conv);
  table.add("ConvTranspose", conv_transpose);
  table.add("MaxPool", max_pool);
  table.add("AveragePool", [](OnnxNode& node) { return average_pool(node, node.input(0)); });
  table.add("LpPool", [](OnnxNode& node) {
    return lp_pool(node, [&](const Value& x) {
      return ops::pool(Reduce::Sum, x, windows_of(node, x), rounds_up(node));
    });
  });
  table.add("GlobalMaxPool", [](OnnxNode& node) {
    return ops::reduce(Reduce::Max, node.input(0), ops::dims_from(node.input(0), 2));
  });
  table.add("GlobalAveragePool",
            [](OnnxNode& node) { return ops::mean(node.input(0), ops::dims_from(node.input(0), 2)); });
  table.add("GlobalLpPool", [](OnnxNode& node) {
    return lp_pool(node, [](const Value& x) { return ops::reduce(Reduce::Sum, x, ops::dims_from(x, 2)); });
  });
}

}  // namespace hone
