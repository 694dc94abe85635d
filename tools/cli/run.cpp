// hone run
#include <fmt/format.h>

#include "tools/cli/commands.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

void add_tensors(const std::vector<WrittenTensor>& written, const char* list, Printout& printout) {
  printout.json[list] = Json::array();
  for (const auto& [tensor, file] : written) {
    printout.json[list].push_back(
        {{"name", tensor.name}, {"shape", tensor.shape}, {"dtype", long_name(tensor.dtype)}, {"file", file}});
    if (!tensor.alias.empty()) printout.json[list].back()["alias"] = tensor.alias;
    printout.text += fmt::format("{}: {}, {} {}\n", file, tensor.name, long_name(tensor.dtype),
                                 format_shape(tensor.shape));
  }
}

}  // namespace

Printout run_command(const RunRequest& request) {
  const RunResult ran = run(request, terminal_listener());
  Printout printout;
  add_tensors(ran.outputs, "outputs", printout);
  if (request.writes_layers) add_tensors(ran.layers, "layers", printout);
  return printout;
}

}  // namespace hone
