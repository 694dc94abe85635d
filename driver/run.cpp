#include "driver/run.h"

#include <ostream>

#include "backends/native/compiled_folder.h"
#include "driver/run_inputs.h"
#include "frontend/arrays/npy.h"
#include "support/output.h"

namespace hone {
namespace {

// Under the next number.
void write_tensor(const Tensor& tensor, std::string_view elements, const std::filesystem::path& folder,
                  std::vector<WrittenTensor>& written) {
  make_output_folder(folder);
  const std::string file = folder / fmt::format("{}.npy", written.size());
  write_in_place(file, [&](std::ostream& stream) { stream << write_npy(elements, tensor); });
  written.push_back({tensor, file});
}

}  // namespace

RunResult run(const RunRequest& request, const Listener& listener) {
  CompiledFolder folder(request.library, listener);
  const ListedTask entry = folder.only_entry();
  const Task& task = entry.task.value();
  RunInputs inputs = read_run_inputs(request.inputs, task, folder.manifest());
  folder.bind(entry, std::move(inputs.storage), inputs.sizes);

  RunResult result;
  for (const RunOutput& output : folder.run()) {
    Tensor tensor = task.tensors[task.outputs()[result.outputs.size()]];
    tensor.shape = output.shape;
    write_tensor(tensor, output.elements, request.output_folder, result.outputs);
  }
  if (!request.writes_layers) return result;

  const std::vector<CompiledStep>& steps = folder.manifest().steps;
  for (size_t step = 0; step < steps.size(); ++step) {
    const std::vector<std::string> inner = folder.run_step(step);
    for (size_t k = 0; k < inner.size(); ++k) {
      write_tensor(steps[step].tensors[k].tensor, inner[k],
                   std::filesystem::path(request.output_folder) / "layers", result.layers);
    }
  }
  return result;
}

}  // namespace hone
