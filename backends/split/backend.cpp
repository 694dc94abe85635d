#include "backends/split/backend.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "backends/cpu/backend.h"
#include "backends/manifest.h"
#include "backends/native/manifest.h"
#include "backends/native/settings.h"
#include "backends/native/workload.h"
#include "backends/opencl/backend.h"
#include "backends/programs.h"
#include "backends/split/library.h"
#include "backends/split/plan.h"
#include "rpc/client.h"
#include "support/error.h"
#include "support/output.h"

namespace hone {
namespace {

// Kernels for OpenCL take longer to build.
constexpr double kShareOfCpu = 0.4;

const RE2& two_targets() {
  static const RE2 form(R"(([\w-]+)\+([\w-]+))");
  return form;
}

// The same request for each processor, with the flags that concern it.
struct Sides {
  Query cpu;
  Query gpu;
};

Sides sides_of(const Query& query) {
  Sides sides{query, query};
  Destination& cpu = sides.cpu.destination;
  Destination& gpu = sides.gpu.destination;
  RE2::FullMatch(query.destination.target, two_targets(), &cpu.target, &gpu.target);
  if (opencl_backend().is_named_by(cpu)) std::swap(cpu.target, gpu.target);
  if (!cpu_backend().is_named_by(cpu) || !opencl_backend().is_named_by(gpu))
    throw InputError(
        "--target {}: a model is split between a CPU and a GPU, as in cpu+opencl or arm64-dot+mali-g52",
        query.destination.target);
  cpu.gpu.clear();
  gpu.threads.reset();
  gpu.cores.clear();
  gpu.host = cpu.target;
  cpu_backend().check_flags(sides.cpu);
  opencl_backend().check_flags(sides.gpu);
  return sides;
}

Workload whole_model(const Query& query, const Listener& listener) {
  Workload workload = usable_workload(query, listener);
  if (!workload.model)
    throw InputError("--target {} splits a whole model; for single tasks, name one processor at a time",
                     query.destination.target);
  require_kernels_only(*workload.model, "OpenCL", "use --target cpu");
  return workload;
}

// What one processor has of a split model.
struct Side {
  Library library;
  std::vector<ChosenSchedule> schedules;  // For every task.
  std::vector<bool> runs_task;
};

Side side_for(const NativeBackend& backend, const Query& query, const Workload& workload, const Log* log,
              const ChosenSetting& setting, const SplitPlan& plan, const BuildCache& cache) {
  require_precision(workload.tasks, setting.compile_for);
  Side side{backend.empty_library(setting.compile_for, query.destination, false),
            choose_schedules(workload.tasks, log, setting, cache), std::vector<bool>(workload.tasks.size())};
  for (size_t k = 0; k < plan.on_gpu.size(); ++k) {
    if (plan.on_gpu[k] == (backend.name() == kOpenCl))
      side.runs_task[workload.model.value().steps[k].task] = true;
  }
  return side;
}

// With an entry for every task, and code for those that it runs.
Library built_library(const Side& side, const BuildCache& cache) {
  std::vector<ChosenSchedule> own;
  for (size_t k = 0; k < side.schedules.size(); ++k) {
    if (side.runs_task[k]) own.push_back(side.schedules[k]);
  }
  Library library = with_kernels(side.library, own, programs_for({}), cache);
  for (size_t k = 0; k < side.schedules.size(); ++k) {
    if (!side.runs_task[k])
      library.entries.insert(library.entries.begin() + static_cast<ptrdiff_t>(k),
                             {side.schedules[k].listed->index});
  }
  return library;
}

HandOverTimes time_hand_overs(const Destination& gpu) {
  RunnerClient runner(programs_for(gpu, opencl_backend().calling_cpu(gpu)).runners[0]);
  opencl_backend().open(runner, gpu, 1);
  return runner.call(TimeHandOvers());
}

class SplitBackend final : public Backend {
 public:
  std::string_view name() const override { return "cpu+opencl"; }
  bool is_named_by(const Destination& destination) const override {
    return RE2::FullMatch(destination.target, two_targets());
  }
  bool owns(std::string_view /*target*/) const override { return false; }
  std::vector<Setting> settings_with_records(const Query& /*query*/, const Log& /*log*/) const override {
    return {};
  }

  ListResult list(const Query& query, const Log* log, const Listener& listener) const override {
    const Sides sides = sides_of(query);
    const Workload workload = whole_model(query, {});
    const auto setting_of = [&](const NativeBackend& backend, const Query& own) {
      return log != nullptr ? choose_setting(backend, own, log, workload.tasks) : ChosenSetting();
    };
    auto listing = std::get<TaskListing>(cpu_backend().list(sides.cpu, log, listener));
    listing.offloads = offloads_of(workload, plan_split(workload, log, setting_of(cpu_backend(), sides.cpu),
                                                        setting_of(opencl_backend(), sides.gpu)));
    return listing;
  }

  TuneResult tune(const TuneRequest& request, const Listener& listener) const override {
    const Sides sides = sides_of(request.query);
    const Workload workload = whole_model(request.query, {});
    const HandOverTimes hand_overs = time_hand_overs(sides.gpu.destination);

    TuneRequest part = request;
    part.query = sides.cpu;
    if (part.limits.seconds) *part.limits.seconds *= kShareOfCpu;
    if (part.limits.trials) *part.limits.trials /= 2;
    SplitTuning tuning{.cpu = std::get<KernelTuning>(cpu_backend().tune(part, listener)),
                       .steps = workload.model.value().steps.size()};
    if (tuning.cpu.report.was_interrupted || tuning.cpu.report.has_no_device) return tuning;

    part.query = sides.gpu;
    part.limits = request.limits;
    if (part.limits.trials) *part.limits.trials -= *part.limits.trials / 2;
    const Setting gpu =
        tuning.gpu.emplace(std::get<KernelTuning>(opencl_backend().tune(part, listener))).report.setting;
    const Setting cpu = tuning.cpu.report.setting;
    Log log(request.query.log, Log::Mode::Write);
    add_hand_overs(log, gpu, hand_overs);
    const SplitPlan plan = plan_split(workload, &log, {cpu, cpu}, {gpu, gpu});
    tuning.steps_on_gpu = std::ranges::count(plan.on_gpu, true);
    tuning.ms = plan.ms;
    return tuning;
  }

  CompileResult compile(const CompileRequest& request, const Log* log,
                        const Listener& listener) const override {
    const Sides sides = sides_of(request.query);
    const Workload workload = whole_model(request.query, listener);
    const std::string prefix = request.prefix.value_or("model");
    validate_prefix(prefix);
    if (request.is_freestanding || request.is_naive)
      throw InputError("--freestanding and --naive are for one processor; leave them out");

    const ChosenSetting cpu_setting = choose_setting(cpu_backend(), sides.cpu, log, workload.tasks);
    const ChosenSetting gpu_setting = choose_setting(opencl_backend(), sides.gpu, log, workload.tasks);
    const SplitPlan plan = plan_split(workload, log, cpu_setting, gpu_setting);
    const BuildCache cache = cache_for(request.cache);
    Side cpu = side_for(cpu_backend(), sides.cpu, workload, log, cpu_setting, plan, cache);
    Side gpu = side_for(opencl_backend(), sides.gpu, workload, log, gpu_setting, plan, cache);
    cpu.library.prefix = gpu.library.prefix = prefix;

    // A task that runs on both is described as the CPU has it.
    std::vector<ChosenSchedule> described;
    for (size_t k = 0; k < workload.tasks.size(); ++k)
      described.push_back((cpu.runs_task[k] ? cpu : gpu).schedules[k]);
    LibraryBuild built{.tasks = entries_of(described),
                       .compile_for = cpu_setting.compile_for,
                       .records_of = cpu_setting.records_of,
                       .offloads = offloads_of(workload, plan),
                       .gpu = gpu_setting.compile_for};
    if (request.requires_tuned && !std::ranges::all_of(built.tasks, &TaskEntry::has_records_schedule))
      return built;

    const Model model = placed_on_both(workload.model.value(), plan.on_gpu);
    const Library library = built_library(cpu, cache);
    const Files files = emit_split(library, built_library(gpu, cache), model,
                                   transfers_for(*workload.model, plan.on_gpu), request.emits_readable_code);
    write_folder(request.folder,
                 with_manifest(files, library, model, described, gpu_setting.compile_for.target));
    note_folder(request.folder, built);
    return built;
  }
};

}  // namespace

const Backend& split_backend() {
  static const SplitBackend backend;
  return backend;
}

}  // namespace hone
