// Integers that stand for real numbers. docs/quantized.md has the arithmetic.
#pragma once

#include "frontend/ops/windows.h"

namespace hone::ops {

// An integer q stands for (q - zero_point) * scale. Both broadcast against their tensor. They are data, not
// literals, so that layers of equal shape share a task. A scaling is uniform if it has one of each for the
// whole tensor.
struct Scaling {
  Value scale;
  Value zero_point;  // Of the tensor's type.

  bool is_constant() const { return scale.is_constant() && zero_point.is_constant(); }
  bool is_uniform() const { return scale.elements() == 1 && zero_point.elements() == 1; }
  // These two are for one that is constant and uniform.
  float only_scale() const;
  int64_t only_zero_point() const { return zero_point.integer("a zero point"); }
};

// Whether both are known to be equal.
bool is_same(const Scaling& a, const Scaling& b);

// From one scale and zero point, or one for each index of dimension `dim`. Throws InputError, with `name`,
// for a scale that is not positive and finite, a zero point outside `dtype`, or counts that do not fit.
Scaling make_scaling(std::string_view name, const Shape& shape, DType dtype, const Value& scale,
                     const Value& zero_point, int64_t dim);

// Notes a uniform scaling on the tensor, for the library's description and for `hone validate`.
Value annotated(const Value& x, const Scaling& scaling);

// x - zero_point, in the narrowest signed type that is sure to hold it.
Value centred(const Value& x, const Value& zero_point);

// Which way a value rounds that lies midway between two integers. ONNX goes to even, TFLite away from zero.
enum class Halves : uint8_t { ToEven, AwayFromZero };

// (x - zero_point) * scale, as f32.
Value dequantize(const Value& x, const Scaling& scaling);

// round(x / scale) + zero_point, saturated to the zero point's type.
Value quantize(const Value& x, const Scaling& scaling, Halves halves);

// table[x], for a byte and a table that starts at its least value. all_bytes() lists those values.
Value look_up(const Value& table, const Value& x);
Value all_bytes(GraphBuilder& graph, DType dtype);

// The sums of (x - zero_point) * weights, plus the bias, in i32; or in i64 where 16-bit data could overflow
// that. `weights` are centred. A uniform zero point goes into the bias and the padding.
Value integer_convolution(const Value& x, const Value& zero_point, const Value& weights,
                          const std::optional<Value>& bias, const Windows& windows, int64_t groups);
Value integer_matmul(const Value& x, const Value& zero_point, const Value& weights,
                     const std::optional<Value>& bias);

}  // namespace hone::ops
