#include "tools/cli/options.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include <set>

#include "frontend/input.h"

#include "frontend/passes/segments.h"
#include "ir/precision.h"
#include "support/error.h"
#include "support/work_folder.h"
#include "tools/cli/format.h"
#include "tuner/lookup/log_file.h"

namespace hone {

double parse_seconds(std::string_view text, std::string_view flag) {
  static const RE2 part(R"(\s*(\d+(?:\.\d*)?|\.\d+)\s*(ms|h|min|m|sec|s|$))");
  re2::StringPiece rest(text.data(), text.size());
  double seconds = 0;
  double count = 0;
  std::string unit;
  while (RE2::Consume(&rest, part, &count, &unit)) {
    seconds += count * (unit == "ms" ? 1e-3 : (unit == "h" ? 3600 : (unit.starts_with('m') ? 60 : 1)));
  }
  if (text.empty() || !rest.empty())
    throw InputError("{} '{}' is no duration; write 90s, 10m or 1h30m", flag, text);
  return seconds;
}

std::vector<int> parse_task_selection(std::string_view text, const std::vector<int>& available) {
  if (text.empty()) return available;
  static const RE2 item(R"(\s*(\d+)\s*(?:-\s*(\d+)\s*)?(?:,|$))");
  std::set<int> chosen;
  for (re2::StringPiece rest(text.data(), text.size()); !rest.empty();) {
    int first = 0;
    std::string last_text;
    const bool parses = RE2::Consume(&rest, item, &first, &last_text);
    int last = first;
    if (!parses || (!last_text.empty() && !RE2::FullMatch(last_text, "(.*)", &last)) || last < first) {
      throw InputError("--task '{}' is no list of tasks; write 3, 1,4 or 2-5", text);
    }
    for (const int end : {first, last}) {
      if (std::ranges::binary_search(available, end)) continue;
      const bool has_gaps = available.back() - available.front() + 1 > std::ssize(available);
      throw InputError("--task {}: there is no task {}; choose from {}", text, end,
                       has_gaps ? fmt::to_string(fmt::join(available, ", "))
                                : fmt::format("{} to {}", available.front(), available.back()));
    }
    chosen.insert(std::ranges::lower_bound(available, first), std::ranges::upper_bound(available, last));
  }
  return {chosen.begin(), chosen.end()};
}

void keep_selected(std::vector<ListedTask>& tasks, std::string_view selection) {
  std::vector<int> indices(tasks.size());
  std::ranges::transform(tasks, indices.begin(), &ListedTask::index);
  const std::vector<int> chosen = parse_task_selection(selection, indices);
  std::erase_if(tasks,
                [&](const ListedTask& listed) { return !std::ranges::binary_search(chosen, listed.index); });
}

InputShapes parse_shapes(const std::vector<std::string>& arguments) {
  static const RE2 form(R"((?s)(?:(.*)=)?\s*(\[?\s*(?:\d{1,18}\s*[x,]\s*)*\d{1,18}\s*\]?)\s*)");
  InputShapes shapes;
  for (const std::string& argument : arguments) {
    std::string name;
    std::string extents;
    if (!RE2::FullMatch(argument, form, &name, &extents) || shapes.contains(name)) {
      throw InputError("--shape '{}' is no shape, or a second one for its input; write NAME=1x3x224x224",
                       argument);
    }
    re2::StringPiece rest(extents);
    for (int64_t extent = 0; RE2::FindAndConsume(&rest, R"((\d+))", &extent);) shapes[name].push_back(extent);
  }
  return shapes;
}

Workload selected_workload(const Options& options, Edition edition) {
  const bool is_for_library = options.tasks.empty() && options.builds_library;
  Workload workload = load_workload(
      options.input, {parse_shapes(options.shapes), options.signature, is_for_library, edition});
  for (const std::string& notice : edition == Edition::Latest ? workload.notices : std::vector<std::string>())
    fmt::print(stderr, "{}\n", printable(notice));
  if (!options.precision.empty())
    workload = with_precision(std::move(workload), parse_precision(options.precision).value());
  for (ListedTask& listed : workload.tasks) {
    if (listed.task && options.sram_bytes > 0) listed.task->sram_bytes = options.sram_bytes;
  }
  if (workload.model && !options.tasks.empty() && !options.dump_offloads.empty())
    throw InputError("--dump-offloads reports on a whole model; leave --task out");
  if (!options.tasks.empty()) workload.model.reset();
  keep_selected(workload.tasks, options.tasks);
  return workload;
}

Workload usable_workload(Options options) {
  options.builds_library = true;
  Workload workload = selected_workload(options);
  const std::vector<ListedTask>& tasks = workload.tasks;
  if (std::ranges::none_of(tasks, [](const ListedTask& listed) { return listed.task.has_value(); })) {
    throw InputError("{}: nothing to do, as task {} is skipped: {}", options.input, tasks[0].index,
                     tasks[0].skipped);
  }
  for (const ListedTask& listed : tasks) {
    if (!listed.task) fmt::print(stderr, "task {} is skipped: {}\n", listed.index, printable(listed.skipped));
  }
  return workload;
}

std::optional<Log> log_for(const Options& options) {
  return options.log.empty() ? std::nullopt : std::optional(read_log(options.log));
}

BuildCache cache_for(const Options& options) {
  if (options.no_cache) return {};
  if (!options.cache.empty()) return BuildCache(options.cache);
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "hone"), std::pair("HOME", ".cache/hone")}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && folder[0] == '/') return BuildCache(std::filesystem::path(folder) / below);
  }
  return {};
}

TargetChoice target_choice(const Options& options) {
  if (!is_npu_target(options.target) &&
      (!options.delegate.empty() || !options.delegate_options.empty() ||
       !(options.vela.config_file + options.vela.system_config + options.vela.memory_mode).empty()))
    throw InputError(
        "the flags of Vela and of delegates are for an NPU; add --target ethos-u55-128 or delegate:PATH");
  const NamedTarget named = parse_target(options.target);
  const bool is_gpu = named.is_gpu || (options.target.empty() && !options.gpu.empty());
  if (is_gpu && options.sram_bytes > 0)
    throw InputError("--sram is for a CPU: a GPU's work items cannot stream rows to each other");
  if (!is_gpu && !options.gpu.empty()) throw InputError("--gpu is for --target opencl");
  if (is_gpu && (options.threads.value_or(1) > 1 || !options.cores.empty()))
    throw InputError("--threads and --cores are for a CPU; leave them out");
  const Unit unit = is_gpu ? Unit::Gpu : (options.target.empty() ? Unit::Any : Unit::Cpu);
  const NamedTarget host = parse_target(options.host);
  if (!options.host.empty() && (!is_gpu || host.is_gpu))
    throw InputError(
        "--host names the CPU that calls an OpenCL library, as in --target mali-g52 --host arm64");
  const std::optional<Isa> cpu = host.isa ? host.isa : (is_gpu ? named.board_cpu : named.isa);
  return {named.isa,   options.threads,       options.cores, unit,
          options.gpu, options.max_launch_ms, named.board,   cpu};
}

Programs programs_for(const Options& options, std::optional<Isa> cpu) {
  Programs programs{.worker = {programs_folder() / "hone", "build-worker"}, .cutoff = options.cutoff};
  if (!cpu && !is_npu_target(options.target)) cpu = target_choice(options).cpu;
  for (const std::string& address :
       options.devices.empty() ? std::vector<std::string>{"local"} : options.devices) {
    if (std::ranges::count(options.devices, address) > 1)
      throw InputError("--device {} is given twice; name each device once", address);
    Endpoint& endpoint =
        programs.runners.emplace_back(endpoint_at(address, programs_folder(), options.credentials));
    endpoint.pointer_bits = cpu ? 8 * cpu->arch->pointer_bytes : 0;
    endpoint.cutoff = options.cutoff;
  }
  return programs;
}

namespace {

// The model's tasks that only the first release had. It is read again only if the log may need them.
std::vector<ListedTask> former_tasks(Options options, const Log& log, const std::vector<ListedTask>& tasks) {
  const std::vector<Setting> settings = log.settings();
  const auto has_all = [&](const Setting& setting) {
    return std::ranges::all_of(tasks, [&](const ListedTask& listed) {
      return log.best(task_key(listed.task.value()), setting).has_value();
    });
  };
  if (!is_model_file(options.input) || std::ranges::all_of(settings, has_all)) return {};
  const bool is_whole = std::exchange(options.tasks, {}).empty();
  std::vector<ListedTask> former;
  try {
    const Workload workload = selected_workload(options, Edition::First);
    former = options.sram_bytes > 0 ? tasks_and_groups(workload) : workload.tasks;
  } catch (const InputError&) {
    return {};  // That release refused the model.
  }
  std::set<std::string> keys;
  std::set<int> layers;
  for (const ListedTask& listed : tasks) {
    keys.insert(task_key(listed.task.value()));
    for (const Layer& layer : listed.layers) layers.insert(layer.number);
  }
  std::erase_if(former, [&](const ListedTask& listed) {
    const auto is_selected = [&](const Layer& layer) { return layers.contains(layer.number); };
    return keys.contains(task_key(listed.task.value())) ||
           (!is_whole && std::ranges::none_of(listed.layers, is_selected));
  });
  return former;
}

}  // namespace

ChosenSetting setting_from(const Options& options, const Log* log, const std::vector<ListedTask>& tasks) {
  const TargetChoice target = target_choice(options);
  const std::string device = options.devices.empty() ? "" : options.devices[0];
  const auto probe = [&] {
    if (!is_address(device) && target.board != nullptr) return device_described_by(target);
    // A named profile needs no GPU at hand.
    const bool asks_gpu = target.unit == Unit::Gpu && (!target.isa || is_address(device));
    const Device found =
        probe_device(programs_for(is_address(device) ? options : Options()).runners[0],
                     asks_gpu ? target : TargetChoice{.threads = target.threads, .cores = target.cores});
    // This machine's cores and caches say nothing of one that runs other code.
    const bool is_for_another =
        !is_address(device) && !asks_gpu && target.cpu && !can_run(*target.cpu, found.features);
    return is_for_another ? device_described_by(target) : found;
  };
  if (log != nullptr) {
    std::vector<ListedTask> former = former_tasks(options, *log, tasks);
    std::vector<ListedTask> all = tasks;
    all.insert(all.end(), former.begin(), former.end());
    ChosenSetting chosen = choose_setting(*log, all, {device, options.records_from, target}, probe);
    chosen.former_tasks = std::move(former);
    return chosen;
  }
  if (!options.records_from.empty() || (!device.empty() && !is_address(device)))
    throw InputError("a device's name means something only in a log; add --log");
  Setting setting = setting_for(probe(), target);
  if (setting.device.name.empty()) setting.device.name = device.empty() ? "local" : device;
  return {setting, setting};
}

}  // namespace hone
