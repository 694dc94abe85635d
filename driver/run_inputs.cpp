#include "driver/run_inputs.h"

#include <charconv>

#include "frontend/arrays/tensor_files.h"

namespace hone {
namespace {

// A name that the caller does not set is fixed, or is that of a state, which starts at its least.
int64_t size_named(const std::string& name, const NamedSizes& sizes, const ModelFlags& flags) {
  if (sizes.contains(name)) return sizes.at(name);
  if (flags.dims.contains(name)) return flags.dims.at(name).lo;
  int64_t sum = 0;
  const std::vector<std::string> terms = terms_of_dim(name);
  if (terms.size() < 2) std::from_chars(name.data(), name.data() + name.size(), sum);
  for (size_t k = 0; k < terms.size() && terms.size() > 1; ++k) sum += size_named(terms[k], sizes, flags);
  return sum;
}

}  // namespace

RunInputs read_run_inputs(const std::vector<std::string>& files, const Task& task, const Manifest& manifest) {
  const std::vector<Tensor> tensors = task.at(task.inputs());
  TensorFiles given = read_open_tensor_files(files, tensors, "it takes");
  RunInputs inputs{std::move(given.contents)};
  const auto for_each_open = [&](const auto& action) {
    for (size_t k = 0; k < tensors.size(); ++k) {
      for (size_t dim = 0; dim < tensors[k].open_dims.size(); ++dim) {
        if (!tensors[k].open_dims[dim].empty())
          action(tensors[k], tensors[k].open_dims[dim], given.shapes[k][dim]);
      }
    }
  };
  for_each_open([&](const Tensor& /*tensor*/, const std::string& name, int64_t size) {
    if (manifest.sizes.contains(name)) inputs.sizes.emplace(name, std::max(size, manifest.sizes.at(name).lo));
  });
  for_each_open([&](const Tensor& tensor, const std::string& name, int64_t size) {
    if (const int64_t wanted = size_named(name, inputs.sizes, manifest.flags); size != wanted)
      throw InputError("'{}' has {} along '{}', where the other inputs and --dim call for {}", tensor.name,
                       size, name, wanted);
  });
  for (size_t k = 0; k < tensors.size(); ++k)
    inputs.storage[k].resize(tensors[k].storage_elements() * bytes_of(tensors[k].dtype));
  return inputs;
}

}  // namespace hone
