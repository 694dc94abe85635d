// Lowers TFLite's convolutions, pools and resizes. TFLite has channels last and ops/windows.h has them first,
// so convolutions and pools stand between two transposes, which the layout pass makes free.
#include "frontend/ops/windows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/resampling.h"
#include "frontend/tflite/call.h"
#include "frontend/tflite/quantized.h"
#include "ir/validate.h"

namespace hone {
namespace {

using Kind = ops::Filter::Kind;

Value data_of(const TfliteCall& call, size_t number = 0) {
  return ops::channels_first(call.input(number));
}
Shape space_of(const Value& x) {
  return {x.shape.begin() + 2, x.shape.end()};
}

ops::Windows padded(const ops::Windows& windows, const Extents& data, tfl::Padding padding) {
  require(padding == tfl::Padding::SAME || padding == tfl::Padding::VALID,
          "its padding is neither SAME nor VALID");
  return padding == tfl::Padding::SAME ? ops::padded_to_same(windows, data) : windows;
}

// `weights_order` transposes the file's weights to [filters, channels of a group, taps...]. The file has
// [filters, H, W, channels] for CONV_2D, [1, H, W, filters] for DEPTHWISE_CONV_2D, and [D, H, W, channels,
// filters] for CONV_3D. The number of groups follows from the shapes.
Value convolved(const TfliteCall& call, const auto& options, const Shape& weights_order, const Shape& strides,
                const Shape& dilations) {
  const Value x = data_of(call);
  const Value weights = ops::transpose(call.weights(), weights_order);
  const ops::Windows windows =
      padded(ops::make_windows(x, space_of(weights), strides, dilations), x.extents(), options.padding());
  const int64_t groups = x.shape[1] / std::max<int64_t>(weights.shape[1], 1);
  if (call.is_quantized()) {
    const Value sums = ops::integer_convolution(x, call.scaling(0).zero_point, weights,
                                                call.optional_input(2), windows, groups);
    return requantized(call, 0, ops::channels_last(sums), options.activation());
  }
  const Value sums = ops::convolution(x, weights, call.optional_input(2), windows, groups);
  return ops::channels_last(call.activated(sums, options.activation()));
}

Value convolved_2d(const TfliteCall& call, const auto& options, const Shape& weights_order) {
  return convolved(call, options, weights_order, {options.stride_h(), options.stride_w()},
                   {options.dilation_h(), options.dilation_w()});
}

Value conv_3d(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_Conv3D());
  return convolved(call, options, {4, 3, 0, 1, 2},
                   {options.stride_d(), options.stride_h(), options.stride_w()},
                   {options.dilation_d(), options.dilation_h(), options.dilation_w()});
}

// The padding is that of the convolution that would lead back from the result.
Value transpose_conv(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_TransposeConv());
  const Value x = data_of(call, 2);
  const Value weights = ops::transpose(call.weights(), {3, 0, 1, 2});
  const Shape wanted = call.input(0).integers("its output shape");
  require(wanted.size() == 4, "its output shape needs 4 extents");
  const Extents result{{wanted[0]}, {wanted[3]}, {wanted[1]}, {wanted[2]}};
  validate_shape("its result", capacities_of(result));
  ops::Windows windows =
      padded(ops::make_windows(x, space_of(weights), {options.stride_h(), options.stride_w()}, {1, 1}),
             result, options.padding());
  for (size_t k = 0; k < windows.size(); ++k) {
    windows[k].pad_after =
        (x.shape[2 + k] - 1) * windows[k].stride + windows[k].taps - windows[k].pad_before - wanted[1 + k];
  }
  if (call.is_quantized()) {
    const Value wide = x.dtype == DType::I16 ? ops::converted(weights, DType::I64) : weights;
    const Value sums = ops::transposed_convolution(ops::centred(x, call.scaling(2).zero_point), wide,
                                                   std::nullopt, windows, 1);
    const std::optional<Value> bias = call.optional_input(3);
    const Value last = ops::channels_last(sums);
    return requantized(call, 2, bias ? ops::zip(last, ops::converted(*bias, sums.dtype), Op::Add) : last,
                       options.activation());
  }
  return ops::channels_last(call.activated(
      ops::transposed_convolution(x, weights, call.optional_input(3), windows, 1), options.activation()));
}

// MediaPipe's own operator. Its options are three int32: the padding (1 is SAME, 2 is VALID) and the strides.
Value transpose_conv_with_bias(const TfliteCall& call) {
  std::array<int32_t, 3> options{};
  require(flatbuffers::VectorLength(call.op.custom_options()) >= sizeof options, "its options are cut short");
  std::memcpy(options.data(), call.op.custom_options()->data(), sizeof options);
  const auto [padding, stride_w, stride_h] = options;
  const Value x = data_of(call);
  const Value weights = ops::transpose(call.input(1), {3, 0, 1, 2});
  const ops::Windows windows = ops::make_windows(x, space_of(weights), {stride_h, stride_w}, {1, 1});
  require(padding == 1 || padding == 2, "its padding is neither SAME nor VALID");
  return ops::channels_last(ops::transposed_convolution(
      x, weights, call.input(2), padding == 1 ? ops::padded_to_same(windows, x.extents()) : windows, 1));
}

void add_pool(TfliteOperators& table, const std::string& name,
              Value (*pool)(const Value&, const ops::Windows&)) {
  table.add(name, [=](const TfliteCall& call) {
    const auto& options = or_defaults(call.op.options_as_Pool2D());
    const Value x = data_of(call);
    const ops::Windows windows = ops::make_windows(x, {options.height(), options.width()},
                                                   {options.stride_h(), options.stride_w()}, {1, 1});
    return ops::channels_last(
        call.activated(pool(x, padded(windows, x.extents(), options.padding())), options.activation()));
  });
}

Value average(const Value& x, const ops::Windows& windows) {
  return ops::average_pool(x, windows, false, false);
}

// Resizes the height and then the width. Result i lies at i * scale in the source, or with half_pixel at
// (i + 0.5) * scale, less 0.5 if it is interpolated.
Value resized(const TfliteCall& call, const auto& options, Kind kind) {
  Value x = call.input(0);
  const Shape sizes = call.input(1).integers("its size");
  require(x.rank() == 4 && sizes.size() == 2, "it takes 4 dimensions and 2 sizes");
  for (const int dim : {1, 2}) {
    const auto from = static_cast<float>(x.shape[dim]);
    const auto to = static_cast<float>(sizes[dim - 1]);
    const float scale = options.aligns_corners() && to > 1 ? (from - 1) / (to - 1) : from / to;
    const float centre = options.half_pixel() ? 0.5F : 0;
    const auto coordinate_of = [&](float place) {
      const float scaled = (place + centre) * scale;
      if (kind == Kind::Linear) return scaled - centre;
      return options.aligns_corners() ? std::round(scaled) : std::floor(scaled);
    };
    x = ops::resample(x, dim, sizes[dim - 1], coordinate_of, {kind});
  }
  return x;
}

}  // namespace

void add_windows(TfliteOperators& table) {
  table.begin_family("Convolutions and pools");
  table.add("CONV_2D", [](const TfliteCall& call) {
    return convolved_2d(call, or_defaults(call.op.options_as_Conv2D()), {0, 3, 1, 2});
  });
  table.add("DEPTHWISE_CONV_2D", [](const TfliteCall& call) {
    return convolved_2d(call, or_defaults(call.op.options_as_DepthwiseConv2D()), {3, 0, 1, 2});
  });
  table.add("CONV_3D", conv_3d);
  table.add("TRANSPOSE_CONV", transpose_conv);
  table.add("Convolution2DTransposeBias", transpose_conv_with_bias);
  add_pool(table, "MAX_POOL_2D", [](const Value& x, const ops::Windows& windows) {
    return ops::pool(Reduce::Max, x, windows, false);
  });
  add_pool(table, "AVERAGE_POOL_2D", average);
  add_pool(table, "L2_POOL_2D", [](const Value& x, const ops::Windows& windows) {
    return ops::map(average(ops::zip(x, x, Op::Mul), windows), Op::Sqrt);
  });

  table.begin_family("Resampling");
  table.add("RESIZE_BILINEAR", [](const TfliteCall& call) {
    return resized(call, or_defaults(call.op.options_as_ResizeBilinear()), Kind::Linear);
  });
  table.add("RESIZE_NEAREST_NEIGHBOR", [](const TfliteCall& call) {
    return resized(call, or_defaults(call.op.options_as_ResizeNearest()), Kind::Nearest);
  });
}

}  // namespace hone
