#include "frontend/tflite/outline.h"

#include <algorithm>
#include <cctype>

#include "frontend/tflite/call.h"
#include "frontend/tflite/file.h"

namespace hone {
namespace {

int element_bytes(tfl::Type type) {
  switch (type) {
    case tfl::Type::FLOAT16:
    case tfl::Type::INT16: return 2;
    case tfl::Type::FLOAT32:
    case tfl::Type::INT32: return 4;
    case tfl::Type::COMPLEX64:
    case tfl::Type::FLOAT64:
    case tfl::Type::INT64: return 8;
    default: return 1;
  }
}

int64_t bytes_in(const tfl::Tensor& tensor) {
  constexpr int64_t kMostBytes = int64_t{1} << 40;
  int64_t bytes = element_bytes(tensor.type());
  for (const int64_t extent : shape_from(tensor.shape())) {
    require(extent <= kMostBytes / bytes, "a tensor has over 1 TiB; the file is damaged");
    bytes *= std::max<int64_t>(extent, 1);
  }
  return bytes;
}

bool is_quantized(const tfl::Tensor& tensor) {
  return tensor.type() != tfl::Type::FLOAT32 && tensor.quantization() != nullptr &&
         flatbuffers::VectorLength(tensor.quantization()->scale()) > 0;
}

}  // namespace

Outline outline_tflite(std::string_view bytes) {
  const TfliteFile file(bytes);
  Outline outline;
  for (int64_t k = 0; std::cmp_less(k, flatbuffers::VectorLength(file.subgraph().tensors())); ++k) {
    const tfl::Tensor& tensor = file.tensor(k);
    std::string dtype = tfl::EnumNameType(tensor.type());
    std::ranges::transform(dtype, dtype.begin(), [](unsigned char c) { return std::tolower(c); });
    outline.tensors.push_back({file.name_of(k), shape_from(tensor.shape()), dtype, bytes_in(tensor)});
  }
  const auto checked = [&](const flatbuffers::Vector<int32_t>* list) {
    Shape numbers = shape_from(list);
    std::erase(numbers, -1);  // An optional operand.
    for (const int64_t number : numbers) file.tensor(number);
    return numbers;
  };
  outline.inputs = checked(file.subgraph().inputs());
  outline.outputs = checked(file.subgraph().outputs());
  for (const Layer& layer : file.layers()) {
    const tfl::Operator& op = file.op(layer.number);
    outline.operators.push_back({layer, checked(op.inputs()), checked(op.outputs())});
    for (const int64_t number : outline.operators.back().outputs)
      outline.is_quantized = outline.is_quantized || is_quantized(file.tensor(number));
  }
  return outline;
}

}  // namespace hone
