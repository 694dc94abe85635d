#include "tools/cli/manifest.h"

#include <algorithm>
#include <utility>

#include "codegen/library.h"
#include "frontend/text_file.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "ir/task_parser.h"
#include "rpc/frame.h"

namespace hone {
namespace {

constexpr int kManifestFormat = 1;
constexpr int64_t kLibraryId = 1;
constexpr int64_t kBoundId = 2;

}  // namespace

Json tensors_as_json(const Task& task, const std::vector<int>& positions) {
  Json list = Json::array();
  for (const int position : positions) {
    const Tensor& tensor = task.tensors[position];
    list.push_back({{"name", tensor.name}, {"shape", tensor.shape}, {"dtype", long_name(tensor.dtype)}});
    if (tensor.is_input()) list.back()["role"] = tensor.role == Role::Constant ? "constant" : "activation";
    if (!tensor.strides.empty()) list.back()["strides"] = tensor.strides;
  }
  return list;
}

std::string manifest_text(const std::vector<ChosenSchedule>& schedules, const Setting& setting,
                          const std::string& prefix) {
  Json entries = Json::array();
  for (const auto& [listed, scheduled, record] : schedules) {
    const Task& task = listed->task.value();
    entries.push_back({{"index", listed->index},
                       {"name", listed->name},
                       {"key", task_key(task)},
                       {"weight", listed->weight},
                       {"inputs", tensors_as_json(task, task.inputs())},
                       {"outputs", tensors_as_json(task, task.outputs())},
                       {"tuned", record.best.has_value()},
                       {"schedule", to_text(scheduled.schedule())},
                       {"expression", to_text(task)}});
  }
  return to_text(Json{{"format", kManifestFormat},
                      {"kind", "tasks"},
                      {"prefix", prefix},
                      {"library", shared_library_name(prefix)},
                      {"target", setting.target},
                      {"threads", setting.threads},
                      {"generator", kGeneratorVersion},
                      {"tasks", entries}});
}

CompiledFolder::CompiledFolder(const Options& options) : runner_(programs_for(options).runner) {
  const std::filesystem::path file = std::filesystem::path(options.input) / kManifestName;
  if (!std::filesystem::exists(file))
    throw InputError("{}: no {} here; give a folder that `hone compile` wrote", options.input, kManifestName);
  std::string prefix;
  std::vector<int> indices;
  try {
    const Json manifest = Json::parse(read_input_file(file, kMaxFrameBytes));
    if (manifest.at("format") > kManifestFormat)
      throw InputError("{}: written by a newer Hone; upgrade, or compile again", file.string());
    prefix = manifest.at("prefix");
    threads_ = options.threads.value_or(manifest.at("threads"));
    for (const Json& entry : manifest.at("tasks")) {
      tasks_.push_back({entry.at("index"), entry.at("name"), entry.at("weight"),
                        parse_task(entry.at("expression").get<std::string>())});
      indices.push_back(tasks_.back().index);
    }
    if (tasks_.empty()) throw InputError("{}: it lists no task; compile again", file.string());
    const Isa isa = isa_named(manifest.at("target").get<std::string>());
    if (std::ranges::count(runner_.device().features, isa.needs) == 0) {
      throw InputError("{} holds {} code, which this CPU cannot run; compile with another --target",
                       options.input, isa.name);
    }
  } catch (const Json::exception& error) {
    throw InputError("{}: damaged ({}); compile again", file.string(), error.what());
  }
  const std::vector<int> chosen = parse_task_selection(options.tasks, indices);
  std::erase_if(tasks_,
                [&](const ListedTask& listed) { return !std::ranges::binary_search(chosen, listed.index); });

  validate_prefix(prefix);
  runner_.call(UseThreads{threads_});
  runner_.call(AddCode{
      kLibraryId, read_input_file(file.parent_path() / shared_library_name(prefix), kMaxFrameBytes), prefix});
}

int64_t CompiledFolder::bind(const ListedTask& listed, AddTask tensors) {
  runner_.call(Drop{{kBoundId}});
  tensors.id = kBoundId;
  runner_.call(tensors);
  runner_.call(
      AddKernel{.id = kBoundId, .task = kBoundId, .code = kLibraryId, .library_index = listed.index});
  return kBoundId;
}

}  // namespace hone
