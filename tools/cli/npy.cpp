#include "tools/cli/npy.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "frontend/text_file.h"
#include "ir/error.h"
#include "rpc/frame.h"

namespace hone {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

// Without the byte order.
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

}  // namespace

std::string read_npy(std::string_view bytes, const Tensor& input, const std::string& file) {
  const Header header = parse_header(bytes, file);
  if (header.type != type_code(input.dtype)) {
    throw InputError("{0}: its type is '{1}', but '{2}' is {3}; convert it with .astype('{3}')", file,
                     header.type, input.name, long_name(input.dtype));
  }
  if (header.shape != input.shape) {
    throw InputError("{}: its shape is [{}], but '{}' has [{}]", file, fmt::join(header.shape, ", "),
                     input.name, fmt::join(input.shape, ", "));
  }
  const int64_t size = bytes_of(input.dtype);
  const int64_t elements = element_count(input.shape);
  if (std::ssize(header.data) < elements * size)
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
    const auto place = storage.begin() + offset * size;
    std::copy_n(header.data.begin() + k * size, size, place);
    if (header.byte_order == ">") std::reverse(place, place + size);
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
  header.append(kHeaderAlignment - 1 - (before + header.size()) % kHeaderAlignment, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size() % 256),
                                       static_cast<char>(header.size() / 256)};
  return fmt::format("{}{}{}{}", kMagic, version_and_length, header, elements);
}

std::vector<std::string> read_npy_files(const std::vector<std::string>& arguments,
                                        const std::vector<Tensor>& tensors, std::string_view owner) {
  std::vector<std::string> names;
  for (const Tensor& tensor : tensors) names.push_back(tensor.name);
  const std::string usage = fmt::format("{} {} tensor(s): {}", owner, names.size(), fmt::join(names, ", "));
  if (arguments.size() != names.size())
    throw InputError("{} file(s) were given, but {}", arguments.size(), usage);

  std::vector<std::string> files(names.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    if (argument.find('=') == std::string::npos || std::filesystem::exists(argument)) {
      unnamed.push_back(argument);
      continue;
    }
    const size_t number =
        std::ranges::find_if(names,
                             [&](const std::string& name) { return argument.starts_with(name + "="); }) -
        names.begin();
    if (number == names.size() || !files[number].empty())
      throw InputError("'{}' names a tensor that is unknown or given twice; {}", argument, usage);
    files[number] = argument.substr(names[number].size() + 1);
    if (files[number].empty()) throw InputError("'{0}' names no file; write {0}FILE.npy", argument);
  }

  std::vector<std::string> contents;
  auto next = unnamed.begin();
  for (size_t k = 0; k < files.size(); ++k) {
    const std::string& file = files[k].empty() ? *next++ : files[k];
    contents.push_back(read_npy(read_input_file(file, kMaxFrameBytes), tensors[k], file));
  }
  return contents;
}

}  // namespace hone
