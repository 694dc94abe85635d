// hone run
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "codegen/toolchain.h"
#include "frontend/text_file.h"
#include "ir/error.h"
#include "ir/lexer.h"
#include "rpc/frame.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tools/cli/manifest.h"
#include "tools/cli/npy.h"

namespace hone {
namespace {

// A file for each input. Those without a name take the inputs that are left, in order.
std::vector<std::string> assign_files(const std::vector<std::string>& arguments, const ListedTask& listed,
                                      const Task& task) {
  std::vector<std::string> names;
  for (const int position : task.inputs()) names.push_back(task.tensors[position].name);
  const std::string usage =
      fmt::format("task {} takes {} input(s): {}", listed.index, names.size(), fmt::join(names, ", "));
  if (arguments.size() != names.size())
    throw InputError("{} file(s) were given, but {}", arguments.size(), usage);

  std::vector<std::string> files(names.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (name == argument || !is_free_name(name) || std::filesystem::exists(argument)) {
      unnamed.push_back(argument);
      continue;
    }
    const size_t number = std::ranges::find(names, name) - names.begin();
    if (number == names.size() || !files[number].empty())
      throw InputError("'{}' is unknown or given twice; {}", name, usage);
    files[number] = argument.substr(name.size() + 1);
    if (files[number].empty()) throw InputError("'{}' names no file; write {}=FILE.npy", argument, name);
  }
  auto next = unnamed.begin();
  for (std::string& file : files) file = file.empty() ? *next++ : file;
  return files;
}

}  // namespace

Result run_task(const Options& options) {
  CompiledFolder folder(options);
  if (folder.tasks().size() != 1)
    throw InputError("{} has {} tasks to run; choose one with --task", options.input, folder.tasks().size());
  const ListedTask& listed = folder.tasks()[0];
  const Task& task = listed.task.value();

  const std::vector<std::string> files = assign_files(options.tensors, listed, task);
  AddTask tensors = describe_tensors(task, {}, 0);
  for (size_t k = 0; k < files.size(); ++k) {
    tensors.inputs[k].data =
        read_npy(read_input_file(files[k], kMaxFrameBytes), task.tensors[task.inputs()[k]], files[k]);
  }
  const Outputs outputs = folder.runner().call(Run{folder.bind(listed, std::move(tensors))}, kLongestRun);

  make_output_folder(options.output);
  Result result{{{"outputs", tensors_as_json(task, task.outputs())}}};
  for (size_t k = 0; k < outputs.data.size(); ++k) {
    const Tensor& output = task.tensors[task.outputs()[k]];
    const std::string file = std::filesystem::path(options.output) / fmt::format("{}.npy", k);
    write_file(file, write_npy(outputs.data[k], output));
    result.json["outputs"][k]["file"] = file;
    result.text += fmt::format("{}: {}, {} {}\n", file, output.name, long_name(output.dtype),
                               format_shape(output.shape));
  }
  return result;
}

}  // namespace hone
