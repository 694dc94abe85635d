#include "frontend/tflite/call.h"

#include "frontend/ops/elementwise.h"
#include "frontend/ops/fixed_point.h"
#include "frontend/ops/movement.h"
#include "frontend/tflite/quantized.h"

namespace hone {

Value TfliteCall::input(size_t number) const {
  const std::optional<Value> value = optional_input(number);
  require(value.has_value(), "its input {} is missing", number + 1);
  return *value;
}

std::vector<Value> TfliteCall::inputs() const {
  std::vector<Value> all{input(0)};
  while (all.size() < operands.size()) all.push_back(input(all.size()));
  return all;
}

DType TfliteCall::output_dtype() const {
  return dtype_from_tflite(output_type);
}

const void* empty_table() {
  static const flatbuffers::DetachedBuffer buffer = [] {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(tfl::CreateOpaque(builder));
    return builder.Release();
  }();
  return flatbuffers::GetRoot<tfl::Opaque>(buffer.data());
}

DType dtype_from_tflite(tfl::Type type) {
  switch (type) {
    case tfl::Type::FLOAT32: return DType::F32;
    case tfl::Type::INT64: return DType::I64;
    case tfl::Type::RESOURCE:  // The number of a variable.
    case tfl::Type::INT32: return DType::I32;
    case tfl::Type::INT16: return DType::I16;
    case tfl::Type::INT4:
    case tfl::Type::INT8: return DType::I8;
    case tfl::Type::UINT8: return DType::U8;
    case tfl::Type::BOOL: return DType::Bool;
    default: break;
  }
  const std::string name = tfl::EnumNameType(type);
  throw InputError("the type {} is not supported; convert the model with float32, bool and integers",
                   name.empty() ? std::to_string(static_cast<int>(type)) : name);
}

Shape shape_from(const flatbuffers::Vector<int32_t>* numbers) {
  return numbers == nullptr ? Shape() : Shape(numbers->begin(), numbers->end());
}

const ops::Scaling& TfliteCall::scaling(size_t number) const {
  require(number < scalings.size() && scalings[number], "its input {} is not quantized, but its output is",
          number + 1);
  return scalings[number].value();
}

const ops::Scaling& TfliteCall::output_scaling() const {
  require(is_quantized(), "its inputs are quantized, but its output has no scale; convert the model again");
  return output_scalings[0].value();
}

Expr TfliteCall::zero() const {
  return is_quantized() ? ops::reshape(output_scaling().zero_point, {1})[{0}] : literal(output_dtype(), 0);
}

Value TfliteCall::weights() const {
  return is_quantized() ? ops::centred(input(1), scaling(1).zero_point) : input(1);
}

Value TfliteCall::activated(const Value& x, tfl::Activation activation) const {
  if (is_quantized() && activation != tfl::Activation::NONE) {
    const Interval range = range_after(activation, output_scaling());
    return ops::offset_and_clamp(ops::converted(x, DType::I32), graph.integers({}, {0}, x.dtype), range);
  }
  switch (activation) {
    case tfl::Activation::NONE: return x;
    case tfl::Activation::RELU: return ops::map(x, ops::relu);
    case tfl::Activation::RELU_N1_TO_1:
      return ops::map(x, [](const Expr& value) { return clamp(value, -1, 1); });
    case tfl::Activation::RELU6: return ops::map(x, [](const Expr& value) { return clamp(value, 0, 6); });
    case tfl::Activation::TANH: return ops::map(x, Op::Tanh);
  }
  throw InputError("its fused activation {} is not supported", static_cast<int>(activation));
}

}  // namespace hone
