// Folds ONNX's DequantizeLinear and QuantizeLinear, and what lies between them, into integer stages.
#pragma once

#include <map>

#include "frontend/ops/quantization.h"

namespace hone {

struct Quantized {
  Value values;
  ops::Scaling scaling;
};

// Remembers which integers each float tensor was made from. A float stage that nothing reads in the end costs
// nothing.
class QdqFolder {
 public:
  Value dequantize(const Quantized& x);
  // Null unless `x` came from dequantize().
  const Quantized* origin_of(const Value& x) const;

  // Where `x` is made from integers by moves, maxima, clamps, a sum of two or a function of one, so is the
  // result.
  Value quantize(const Value& x, const ops::Scaling& scaling);

 private:
  std::optional<Value> from_integers(const Value& x, const ops::Scaling& scaling, int depth);
  std::optional<Value> through_concatenation(const Value& x, const ops::Scaling& scaling, int depth);
  std::optional<Value> through_monotone(const Value& x, const ops::Scaling& scaling, int depth);
  std::optional<Value> as_sum(const Value& x, const ops::Scaling& scaling) const;
  std::optional<Value> as_table(const Value& x, const ops::Scaling& scaling) const;
  const Quantized* bytes_behind(const Value& x) const;

  std::map<int, Quantized> origins_;
};

}  // namespace hone
