#include "codegen/library/c_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace hone {
namespace {

bool is_plain(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_';
}

std::string extents(const Shape& values) {
  return values.empty() ? "0" : fmt::format("(const int64_t[]){{{}}}", fmt::join(values, ", "));
}

std::string infos_of(const Task& task, const std::vector<int>& positions) {
  if (positions.empty()) return "0";
  std::string list;
  for (const int position : positions) {
    const Tensor& tensor = task.tensors[position];
    const auto [scale, zero_point] =
        is_float(tensor.dtype) ? Quantization{0} : tensor.quantization.value_or(Quantization{0});
    std::string dtype(long_name(tensor.dtype));
    std::ranges::transform(dtype, dtype.begin(), [](unsigned char c) { return std::toupper(c); });
    list += fmt::format("\n    &(const hone_tensor_info){{{}, HONE_{}, {:d}, {}, {}, {}, {}, {:a}F, {}}},",
                        string_literal(tensor.name), dtype, tensor.role == Role::Constant, tensor.rank(),
                        extents(tensor.shape), extents(tensor.layout()),
                        tensor.storage_elements() * bytes_of(tensor.dtype), scale, zero_point);
  }
  return fmt::format("(const hone_tensor_info* const[]){{{}}}", list);
}

std::string described(const Task& task, const std::vector<int>& positions) {
  std::vector<std::string> tensors;
  for (const int position : positions) {
    const Tensor& tensor = task.tensors[position];
    std::string name = tensor.name;
    std::ranges::replace_if(name, std::not_fn(is_plain), '_');
    tensors.push_back(fmt::format("{} {}[{}]", name, short_name(tensor.dtype), fmt::join(tensor.shape, ",")));
  }
  return fmt::to_string(fmt::join(tensors, ", "));
}

}  // namespace

std::string string_literal(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text)
    quoted += is_plain(c) ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  return quoted + "\"";
}

std::string tensor_infos(const Task& task) {
  return fmt::format("{}, {}, {}, {}", task.inputs().size(), task.outputs().size(),
                     infos_of(task, task.inputs()), infos_of(task, task.outputs()));
}

std::string signature_of(const Task& task) {
  return described(task, task.inputs()) + " -> " + described(task, task.outputs());
}

std::string_view c_name_of(FloatForm form) {
  return std::array{"HONE_AS_IS", "HONE_AS_HALF", "HONE_AS_BFLOAT"}.at(static_cast<size_t>(form));
}

std::string kernel_name(const Library& library, int index) {
  return fmt::format("{}_kernel{}", library.prefix, index);
}

}  // namespace hone
