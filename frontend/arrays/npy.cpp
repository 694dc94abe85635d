#include "frontend/arrays/npy.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "frontend/model_file.h"
#include "ir/evaluation/scalar.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

// NumPy's code for a type without its byte order, such as "f4".
std::string type_code(DType dtype) {
  return fmt::format("{}{}", short_name(dtype)[0], bytes_of(dtype));
}

struct Header {
  std::string byte_order;
  std::string type;
  bool is_column_major = false;
  Shape shape;
  std::string_view data;
};

// A file holds the magic string, two bytes of version, the header's length (2 bytes in version 1, else 4),
// the header as a Python dict literal, and then the elements.
Header parse_header(std::string_view bytes, const std::string& file) {
  const size_t length_bytes = bytes.size() > kMagic.size() && bytes[kMagic.size()] == 1 ? 2 : 4;
  const size_t start = kMagic.size() + 2 + length_bytes;
  if (!bytes.starts_with(kMagic) || bytes.size() < start)
    throw InputError("{}: not a .npy file; write it with numpy.save", file);
  size_t length = 0;
  std::memcpy(&length, &bytes[start - length_bytes], length_bytes);
  const std::string text(bytes.substr(start, length));

  Header header{.is_column_major = RE2::PartialMatch(text, R"(['"]fortran_order['"]\s*:\s*True)")};
  std::string extents;
  if (text.size() < length ||
      !RE2::PartialMatch(text, R"(['"]descr['"]\s*:\s*['"]([<>|=]?)(\w+)['"])", &header.byte_order,
                         &header.type) ||
      !RE2::PartialMatch(text, R"(['"]shape['"]\s*:\s*\(([\d\s,L]*)\))", &extents)) {
    throw InputError("{}: its header is damaged or describes no plain array; write it with numpy.save", file);
  }
  re2::StringPiece rest(extents);
  for (int64_t extent = 0; RE2::FindAndConsume(&rest, R"((\d+))", &extent);) header.shape.push_back(extent);
  header.data = bytes.substr(start + length);
  return header;
}

template <typename Number>
long double number_at(const char* element) {
  Number number{};
  std::memcpy(&number, element, sizeof number);
  return number;
}

struct ElementType {
  size_t bytes;
  long double (*read)(const char*);  // Exactly, on x86-64 and arm64.
};

const ElementType& element_type(const Header& header, const Tensor& input, const std::string& file) {
  static const std::map<std::string, ElementType> types{
      {"f4", {4, number_at<float>}},
      {"f8", {8, number_at<double>}},
      {"b1", {1, number_at<uint8_t>}},
      {"i1", {1, number_at<int8_t>}},
      {"i2", {2, number_at<int16_t>}},
      {"i4", {4, number_at<int32_t>}},
      {"i8", {8, number_at<int64_t>}},
      {"u1", {1, number_at<uint8_t>}},
      {"u2", {2, number_at<uint16_t>}},
      {"u4", {4, number_at<uint32_t>}},
      {"u8", {8, number_at<uint64_t>}},
      {"f2", {2, [](const char* half) { return number_at<float>(widen_halves({half, 2}).data()); }}}};
  const auto found = types.find(header.type);
  if (found != types.end()) return found->second;
  throw InputError("{0}: its type is '{1}', but '{2}' is {3}; convert it with .astype('{3}')", file,
                   header.type, input.name, long_name(input.dtype));
}

Scalar as_element(long double number, const Tensor& input, const std::string& file) {
  if (is_float(input.dtype)) return {.real = static_cast<double>(number)};
  const Interval limits = limits_of(input.dtype);
  if (number != std::floor(number) || number < limits.lo || number > limits.hi) {
    throw InputError("{0}: it holds {1}, but '{2}' is {3}; {4} it and convert it with .astype('{3}')", file,
                     static_cast<double>(number), input.name, long_name(input.dtype),
                     input.quantization ? "quantize" : "round");
  }
  return {.integer = static_cast<int64_t>(number)};
}

}  // namespace

Shape shape_of_npy(std::string_view bytes, const std::string& file) {
  return parse_header(bytes, file).shape;
}

std::string read_npy(std::string_view bytes, const Tensor& input, const std::string& file) {
  const Header header = parse_header(bytes, file);
  const ElementType& type = element_type(header, input, file);
  if (header.shape != input.shape) {
    throw InputError("{}: its shape is [{}], but '{}' has [{}]", file, fmt::join(header.shape, ", "),
                     input.name, fmt::join(input.shape, ", "));
  }
  const int64_t size = bytes_of(input.dtype);
  const int64_t elements = element_count(input.shape);
  if (header.data.size() < elements * type.bytes)
    throw InputError("{}: the file is cut short; write it again", file);

  // Walks the file's elements in their own order, like an odometer.
  Shape extents = input.shape;
  Shape strides = input.layout();
  if (!header.is_column_major) {
    std::ranges::reverse(extents);
    std::ranges::reverse(strides);
  }
  std::string storage(input.storage_elements() * size, '\0');
  Shape index(extents.size(), 0);
  int64_t offset = 0;
  for (int64_t k = 0; k < elements; ++k) {
    std::array<char, sizeof(double)> element{};
    header.data.copy(element.data(), type.bytes, k * type.bytes);
    if (header.byte_order == ">") std::reverse(element.begin(), element.begin() + type.bytes);
    store_scalar(input.dtype, as_element(type.read(element.data()), input, file), &storage[offset * size]);
    for (size_t dim = 0; dim < extents.size(); ++dim) {
      offset += strides[dim];
      if (++index[dim] < extents[dim]) break;
      offset -= extents[dim] * strides[dim];
      index[dim] = 0;
    }
  }
  return storage;
}

std::string write_npy(std::string_view elements, const Tensor& output) {
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   bytes_of(output.dtype) == 1 ? '|' : '<', type_code(output.dtype),
                                   fmt::join(output.shape, ", "), output.rank() == 1 ? "," : "");
  const size_t before = kMagic.size() + 4;
  // The format pads the header with spaces and a newline, so that the elements start aligned.
  header.append(kHeaderAlignment - 1 - (before + header.size()) % kHeaderAlignment, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size() % 256),
                                       static_cast<char>(header.size() / 256)};
  return fmt::format("{}{}{}{}", kMagic, version_and_length, header, elements);
}

}  // namespace hone
