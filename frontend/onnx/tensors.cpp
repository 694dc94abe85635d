#include "frontend/onnx/tensors.h"

#include <onnx/onnx_pb.h>

#include <charconv>
#include <cstring>
#include <fstream>

#include "frontend/model_file.h"
#include "frontend/onnx/doubles.h"
#include "frontend/onnx/node.h"
#include "frontend/text_file.h"
#include "ir/validate.h"

namespace hone {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

int64_t stored_bytes_of(int type) {
  if (type == TensorProto::DOUBLE) return sizeof(double);
  return type == TensorProto::FLOAT16 || type == TensorProto::BFLOAT16 ? 2 : bytes_of(dtype_from_onnx(type));
}

// The low `size` bytes of each number.
std::string bytes_of_numbers(const auto& numbers, size_t size) {
  std::string bytes(numbers.size() * size, '\0');
  for (int k = 0; k < numbers.size(); ++k) std::memcpy(&bytes[k * size], &numbers[k], size);
  return bytes;
}

// Without raw data, ONNX keeps int32 and all narrower types in int32_data, one element to a number.
std::string take_inline_bytes(TensorProto& tensor) {
  const int64_t size = stored_bytes_of(tensor.data_type());
  if (tensor.has_raw_data()) return std::move(*tensor.mutable_raw_data());
  switch (tensor.data_type()) {
    case TensorProto::FLOAT: return bytes_of_numbers(tensor.float_data(), size);
    case TensorProto::DOUBLE: return bytes_of_numbers(tensor.double_data(), size);
    case TensorProto::INT64: return bytes_of_numbers(tensor.int64_data(), size);
    default: return bytes_of_numbers(tensor.int32_data(), size);
  }
}

template <typename Stored, typename Convert>
std::vector<float> converted(std::string_view bytes, Convert convert) {
  std::vector<float> values;
  for (size_t place = 0; place + sizeof(Stored) <= bytes.size(); place += sizeof(Stored)) {
    Stored stored{};
    std::memcpy(&stored, &bytes[place], sizeof stored);
    values.push_back(convert(stored));
  }
  return values;
}

}  // namespace

DType dtype_from_onnx(int64_t type) {
  switch (type) {
    case TensorProto::FLOAT16:
    case TensorProto::FLOAT: return DType::F32;
    case TensorProto::INT64: return DType::I64;
    case TensorProto::INT32: return DType::I32;
    case TensorProto::INT16: return DType::I16;
    case TensorProto::UINT16: return DType::U16;
    case TensorProto::INT8: return DType::I8;
    case TensorProto::UINT8: return DType::U8;
    case TensorProto::BOOL: return DType::Bool;
    default: break;
  }
  const std::string& name = TensorProto::DataType_Name(static_cast<int>(type));
  throw InputError("the type {} is not supported; export the model with float32, float16, bool and integers",
                   name.empty() ? std::to_string(type) : name);
}

std::string TensorReader::external_bytes(const TensorProto& tensor, int64_t count) const {
  std::string location;
  int64_t offset = 0;
  for (const auto& entry : tensor.external_data()) {
    const std::string_view text = entry.value();
    if (entry.key() == "location") location = text;
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t number = -1;
    std::from_chars(text.begin(), text.end(), number);
    require(entry.key() == "offset" ? number >= 0 : number == count,
            "its external data has the {} '{}'; the file is damaged", entry.key(), text);
    if (entry.key() == "offset") offset = number;
  }

  // Links are followed first, so that none leads out of the folder.
  std::error_code error;
  const fs::path file = fs::weakly_canonical(folder_ / location, error);
  const fs::path inside = file.lexically_relative(fs::weakly_canonical(folder_, error));
  require(location.find('\0') == std::string::npos && !inside.empty() && *inside.begin() != "..",
          "its external data '{}' lies outside the model's folder; copy the data there, and name it by a "
          "relative path",
          location);
  require(fs::is_regular_file(file, error),
          "its external data '{}' is missing; put that file beside the model", location);

  std::ifstream stream(file, std::ios::binary);
  const auto size = static_cast<int64_t>(fs::file_size(file, error));
  std::string bytes(std::min<int64_t>(size, kLfsSignature.size()), '\0');
  stream.read(bytes.data(), std::ssize(bytes));
  refuse_lfs_pointer(bytes, location);
  require(offset <= size && count <= size - offset, "its external data '{}' is truncated; copy it again",
          location);
  bytes.resize(count);
  require(stream.seekg(offset).read(bytes.data(), count).good(),
          "cannot read its external data '{}'; check its permissions", location);
  return bytes;
}

int64_t held_bytes(const TensorProto& tensor) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  validate_shape(tensor.name(), with_ones_for_zeros(shape));
  const int type = tensor.data_type();
  const bool becomes_float = type == TensorProto::BFLOAT16 || type == TensorProto::DOUBLE;
  return element_count(shape) * bytes_of(becomes_float ? DType::F32 : dtype_from_onnx(type));
}

std::string TensorReader::take_bytes(TensorProto& tensor) const {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  validate_shape(tensor.name(), with_ones_for_zeros(shape));
  require(!tensor.has_segment(), "tensors in segments are not supported");
  return tensor.data_location() == TensorProto::EXTERNAL
             ? external_bytes(tensor, element_count(shape) * stored_bytes_of(tensor.data_type()))
             : take_inline_bytes(tensor);
}

std::optional<Value> TensorReader::double_bits(const TensorProto& tensor) const {
  if (tensor.data_type() != TensorProto::DOUBLE ||
      held_bytes(tensor) > kMostExactDoubles * bytes_of(DType::F32))
    return std::nullopt;
  TensorProto copy = tensor;
  return graph_.constant(DType::I64, {tensor.dims().begin(), tensor.dims().end()}, take_bytes(copy));
}

Value TensorReader::read(TensorProto tensor) const {
  return take(tensor);
}

Value TensorReader::take(TensorProto& tensor) const {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const int type = tensor.data_type();
  std::string bytes = take_bytes(tensor);
  switch (type) {
    case TensorProto::FLOAT16: return graph_.constant(DType::F32, shape, widen_halves(bytes));
    // A bfloat16 is the upper half of a float32.
    case TensorProto::BFLOAT16:
      return graph_.reals(
          shape, converted<uint16_t>(bytes, [](uint32_t top) { return std::bit_cast<float>(top << 16U); }));
    case TensorProto::DOUBLE:
      return graph_.reals(shape,
                          converted<double>(bytes, [](double value) { return static_cast<float>(value); }));
    default: return graph_.constant(dtype_from_onnx(type), shape, std::move(bytes));
  }
}

}  // namespace hone
