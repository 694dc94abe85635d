#include "frontend/arrays/tensor_files.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>

#include "frontend/arrays/npy.h"
#include "frontend/text_file.h"
#include "ir/limits.h"
#include "support/error.h"

namespace hone {
namespace {

struct Array {
  std::string name;    // In an archive.
  std::string origin;  // For messages.
  std::string npy;
};

// An .npz is a zip archive of .npy files. The size limit applies to all of them together, once unpacked.
std::vector<Array> arrays_in_archive(const std::string& bytes, const std::string& file) {
  const auto require_sound = [&](bool holds) {
    if (!holds) throw InputError("{}: the archive is damaged; write it again with numpy.savez", file);
  };
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(source, ZIP_RDONLY, nullptr),
                                                         zip_discard);
  if (!archive) zip_source_free(source);
  require_sound(archive != nullptr);

  std::vector<Array> arrays;
  uint64_t room_bytes = kMaxModelFileBytes;
  for (int64_t k = 0; k < zip_get_num_entries(archive.get(), 0); ++k) {
    zip_stat_t entry;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> stream(zip_fopen_index(archive.get(), k, 0),
                                                                   zip_fclose);
    require_sound(stream && zip_stat_index(archive.get(), k, 0, &entry) == 0);
    if (entry.size > room_bytes)
      throw InputError("{}: its arrays pass the limit of {} MiB; give smaller ones", file,
                       kMaxModelFileBytes >> 20);
    room_bytes -= entry.size;
    const std::string name = std::filesystem::path(entry.name).replace_extension();
    // Reading to the end has the checksum compared.
    std::string npy(entry.size + 1, '\0');
    require_sound(std::cmp_equal(zip_fread(stream.get(), npy.data(), npy.size()), entry.size) &&
                  zip_fread(stream.get(), &npy.back(), 1) == 0);
    npy.pop_back();
    arrays.push_back({name, fmt::format("{}['{}']", file, name), std::move(npy)});
  }
  return arrays;
}

std::vector<Array> arrays_in(const std::string& file) {
  std::string bytes = read_input_file(file, kMaxModelFileBytes);
  if (bytes.starts_with("PK")) return arrays_in_archive(bytes, file);
  return {{"", file, std::move(bytes)}};
}

// Matches arrays to tensors. Named arrays take their tensors first, and the others fill the gaps in order.
class Assignment {
 public:
  Assignment(const std::vector<Tensor>& tensors, std::string_view owner)
      : tensors_(tensors), named_(tensors.size()) {
    std::vector<std::string> names;
    for (const Tensor& tensor : tensors)
      names.push_back(tensor.alias.empty() ? tensor.name
                                           : fmt::format("{} (or {})", tensor.name, tensor.alias));
    usage_ = fmt::format("{} {} tensor(s): {}", owner, names.size(), fmt::join(names, ", "));
  }

  void add(const std::string& argument) {
    if (argument.find('=') != std::string::npos && !std::filesystem::exists(argument)) {
      add_named(argument);
      return;
    }
    std::vector<Array> arrays = arrays_in(argument);
    const bool has_names =
        std::ranges::any_of(arrays, [&](const Array& array) { return number_of(array.name).has_value(); });
    for (Array& array : arrays) {
      if (!has_names) {
        unnamed_.push_back(std::move(array));
      } else if (const std::optional<size_t> number = number_of(array.name)) {
        assign(number, array.origin, array);
      }
    }
  }

  TensorFiles contents() const {
    const size_t given = unnamed_.size() + std::ranges::count_if(named_, &std::optional<Array>::has_value);
    if (given != tensors_.size()) throw InputError("{} file(s) were given, but {}", given, usage_);
    TensorFiles all;
    auto next = unnamed_.begin();
    for (const std::optional<Array>& named : named_) {
      const Array& array = named ? *named : *next++;
      Tensor wanted = tensors_[all.shapes.size()];
      const Shape own = shape_of_npy(array.npy, array.origin);
      for (size_t dim = 0; dim < wanted.open_dims.size() && own.size() == wanted.shape.size(); ++dim) {
        if (wanted.open_dims[dim].empty()) continue;
        if (own[dim] > wanted.shape[dim])
          throw InputError("{}: its shape is [{}], but '{}' was compiled for at most [{}]", array.origin,
                           fmt::join(own, ", "), wanted.name, fmt::join(wanted.shape, ", "));
        wanted.shape[dim] = own[dim];
      }
      all.contents.push_back(read_npy(array.npy, wanted, array.origin));
      all.shapes.push_back(wanted.shape);
    }
    return all;
  }

 private:
  std::optional<size_t> number_of(std::string_view name) const {
    for (const auto field : {&Tensor::name, &Tensor::alias}) {
      const auto found = std::ranges::find(tensors_, name, field);
      if (!name.empty() && found != tensors_.end()) return found - tensors_.begin();
    }
    return std::nullopt;
  }

  [[noreturn]] void refuse(const std::string& argument) const {
    throw InputError("'{}' names a tensor that is unknown or given twice; {}", argument, usage_);
  }

  void assign(std::optional<size_t> number, const std::string& argument, Array array) {
    if (!number || named_[*number]) refuse(argument);
    named_[*number] = std::move(array);
  }

  // Takes NAME=FILE. A name may hold '=' too, so the split is at the first '=' that ends a tensor's name.
  void add_named(const std::string& argument) {
    size_t end = argument.find('=');
    while (end != std::string::npos && !number_of(argument.substr(0, end))) end = argument.find('=', end + 1);
    if (end == std::string::npos) refuse(argument);
    if (end + 1 == argument.size()) throw InputError("'{0}' names no file; write {0}FILE.npy", argument);
    const std::string name = argument.substr(0, end);
    std::vector<Array> arrays = arrays_in(argument.substr(end + 1));
    if (arrays.size() > 1) std::erase_if(arrays, [&](const Array& array) { return array.name != name; });
    if (arrays.empty()) throw InputError("{} has no array named '{}'", argument.substr(end + 1), name);
    assign(number_of(name), argument, std::move(arrays[0]));
  }

  const std::vector<Tensor>& tensors_;
  std::string usage_;
  std::vector<std::optional<Array>> named_;
  std::vector<Array> unnamed_;
};

}  // namespace

std::vector<std::string> read_tensor_files(const std::vector<std::string>& arguments,
                                           const std::vector<Tensor>& tensors, std::string_view owner) {
  TensorFiles files = read_open_tensor_files(arguments, tensors, owner);
  for (size_t k = 0; k < tensors.size(); ++k) {
    if (!tensors[k].open_dims.empty())
      files.contents[k].resize(element_count(tensors[k].shape) * bytes_of(tensors[k].dtype));
  }
  return std::move(files.contents);
}

TensorFiles read_open_tensor_files(const std::vector<std::string>& arguments,
                                   const std::vector<Tensor>& tensors, std::string_view owner) {
  Assignment assignment(tensors, owner);
  for (const std::string& argument : arguments) assignment.add(argument);
  return assignment.contents();
}

}  // namespace hone
