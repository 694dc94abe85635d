// hone run
#include <fmt/format.h>

#include <filesystem>

#include "frontend/arrays/npy.h"
#include "frontend/arrays/tensor_files.h"
#include "support/output.h"
#include "tools/cli/commands.h"
#include "tools/cli/compiled_folder.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

// Adds the tensor to a list of the result, under the next number.
void write_tensor(const Tensor& tensor, std::string_view elements, const std::filesystem::path& folder,
                  const char* list, Result& result) {
  make_output_folder(folder);
  const std::string file = folder / fmt::format("{}.npy", result.json[list].size());
  write_in_place(file, [&](std::ostream& stream) { stream << write_npy(elements, tensor); });
  result.json[list].push_back(
      {{"name", tensor.name}, {"shape", tensor.shape}, {"dtype", long_name(tensor.dtype)}, {"file", file}});
  if (!tensor.alias.empty()) result.json[list].back()["alias"] = tensor.alias;
  result.text +=
      fmt::format("{}: {}, {} {}\n", file, tensor.name, long_name(tensor.dtype), format_shape(tensor.shape));
}

}  // namespace

Result run_task(const Options& options) {
  CompiledFolder folder(options);
  const ListedTask entry = folder.only_entry();
  const Task& task = entry.task.value();
  folder.bind(entry, read_tensor_files(options.tensors, task.at(task.inputs()), "it takes"));

  Result result;
  const std::vector<std::string> outputs = folder.run();
  for (size_t k = 0; k < outputs.size(); ++k)
    write_tensor(task.tensors[task.outputs()[k]], outputs[k], options.output, "outputs", result);
  if (!options.layers) return result;

  result.json["layers"] = Json::array();
  const std::vector<CompiledStep>& steps = folder.manifest().steps;
  for (size_t step = 0; step < steps.size(); ++step) {
    const std::vector<std::string> inner = folder.run_step(step);
    for (size_t k = 0; k < inner.size(); ++k) {
      write_tensor(steps[step].tensors[k].tensor, inner[k], std::filesystem::path(options.output) / "layers",
                   "layers", result);
    }
  }
  return result;
}

}  // namespace hone
