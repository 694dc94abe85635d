#include "frontend/onnx/tensors.h"

#include <onnx/onnx_pb.h>

#include <charconv>
#include <cstring>
#include <fstream>

#include "frontend/model_file.h"
#include "frontend/onnx/doubles.h"
#include "frontend/onnx/types.h"
#include "frontend/text_file.h"
#include "ir/validate.h"

namespace hone {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

// The low `size` bytes of each number.
std::string bytes_of_numbers(const auto& numbers, size_t size) {
  std::string bytes(numbers.size() * size, '\0');
  for (int k = 0; k < numbers.size(); ++k) std::memcpy(&bytes[k * size], &numbers[k], size);
  return bytes;
}

// Without raw data, ONNX keeps int32 and all narrower types in int32_data, one element to a number, or one
// byte of the narrowest.
std::string take_inline_bytes(TensorProto& tensor) {
  const int64_t size = ceil_div(stored_bits_of(tensor.data_type()), 8);
  if (tensor.has_raw_data()) return std::move(*tensor.mutable_raw_data());
  switch (tensor.data_type()) {
    case TensorProto::FLOAT: return bytes_of_numbers(tensor.float_data(), size);
    case TensorProto::DOUBLE: return bytes_of_numbers(tensor.double_data(), size);
    case TensorProto::INT64: return bytes_of_numbers(tensor.int64_data(), size);
    default: return bytes_of_numbers(tensor.int32_data(), size);
  }
}

}  // namespace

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

std::string TensorReader::take_bytes(TensorProto& tensor) const {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  validate_shape(tensor.name(), with_ones_for_zeros(shape));
  require(!tensor.has_segment(), "tensors in segments are not supported");
  return tensor.data_location() == TensorProto::EXTERNAL
             ? external_bytes(tensor, ceil_div(element_count(shape) * stored_bits_of(tensor.data_type()), 8))
             : take_inline_bytes(tensor);
}

std::optional<Value> TensorReader::double_bits(const TensorProto& tensor) const {
  if (tensor.data_type() != TensorProto::DOUBLE) return std::nullopt;
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  validate_shape(tensor.name(), with_ones_for_zeros(shape));
  if (element_count(shape) > kMostExactDoubles) return std::nullopt;
  TensorProto copy = tensor;
  return graph_.constant(DType::I64, shape, take_bytes(copy));
}

Value TensorReader::read(TensorProto tensor) const {
  return take(tensor);
}

Value TensorReader::take(TensorProto& tensor) const {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const int type = tensor.data_type();
  std::string bytes = take_bytes(tensor);
  return graph_.constant(dtype_from_onnx(type), shape, widened(type, std::move(bytes), element_count(shape)));
}

}  // namespace hone
