// hone compile
#include "tuner/build/compile.h"

#include <fmt/format.h>

#include <filesystem>

#include "codegen/cpu/kernel.h"
#include "codegen/library/library.h"
#include "support/error.h"
#include "support/output.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tools/cli/manifest.h"
#include "tools/cli/npu.h"
#include "tools/cli/offloads.h"
#include "tuner/lookup/fusion_plan.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

std::string describe_record(const Lookup& record) {
  if (!record.best) return "default: " + record.miss;
  std::string origin = "the default, verified but not searched";
  if (record.trials > 0) origin = fmt::format("the best of {} trials", record.trials);
  if (record.is_overridden) origin = "the default, which is faster than the best record within this model";
  if (record.former != nullptr) origin = "carried over from this task as an earlier release had it";
  const bool is_stale = record.best->generator != kGeneratorVersion;
  return fmt::format(
      "{}, {}{}", format_ms(record.best->winner_ms), origin,
      is_stale ? " (timed with another version of the code generator; `hone tune --retime` times it again)"
               : "");
}

Library library_for(const Options& options, const std::string& prefix, const Setting& setting) {
  Library library = empty_library(prefix, setting, target_choice(options));
  const bool is_gpu = library.target.isa.arch->launches_grids;
  library.is_freestanding = options.freestanding;
  if (is_gpu && options.freestanding) throw InputError("--freestanding is for a CPU: OpenCL needs a system");
  if (is_gpu) library.host = target_choice(options).cpu.value_or(library.host);
  return library;
}

void require_within_sram(const std::vector<ChosenSchedule>& schedules, int threads) {
  const auto excess = [&](const ChosenSchedule& chosen) {
    const int64_t limit = chosen.listed->task.value().sram_bytes;
    return limit == 0 ? 0 : working_set_bytes(*chosen.scheduled.program, threads) - limit;
  };
  const ChosenSchedule& worst = *std::ranges::max_element(schedules, {}, excess);
  if (excess(worst) > 0)
    throw InputError("task {} ({}) does not fit the SRAM; the least that Hone found to do is --sram {}",
                     worst.listed->index, worst.listed->name,
                     working_set_bytes(*worst.scheduled.program, threads));
}

void add_segments(const Workload& workload, const std::vector<ChosenSchedule>& schedules, int threads,
                  Result& result) {
  if (!workload.model) return;
  std::vector<Row> rows{{"segment", "task", "peak", "layers"}};
  for (const Step& step : workload.model->steps) {
    const int index = workload.tasks[step.task].index;
    const int64_t bytes = working_set_bytes(*schedules[step.task].scheduled.program, threads);
    result.json["segments"].push_back(
        {{"task", index}, {"peak_bytes", bytes}, {"layers", to_json(step.layers)}});
    const std::string layers = step.layers.empty() ? ""
                                                   : fmt::format("{}, up to {}", step.layers.size(),
                                                                 abbreviated(step.layers.back().name));
    rows.push_back({std::to_string(rows.size()), std::to_string(index), fmt::format("{} B", bytes), layers});
  }
  result.text += format_table(">>><", rows) + "\n";
}

std::vector<ChosenSchedule> naive_schedules(const std::vector<ListedTask>& tasks, const Setting& setting) {
  std::vector<ChosenSchedule> chosen;
  for (const ListedTask& listed : tasks) {
    if (listed.task)
      chosen.push_back({&listed, make_space(*listed.task, setting).naive_schedule(), {.miss = "--naive"}});
  }
  return chosen;
}

}  // namespace

Result compile_tasks(const Options& options) {
  require_no_other_manifest(options.output);
  const std::optional<Log> log = log_for(options);
  const Log* records = log ? &*log : nullptr;
  if (is_for_npu(options, records)) return compile_for_npu(options, records);

  Workload workload = usable_workload(options);
  const std::vector<ListedTask>& tasks = workload.tasks;
  const std::string prefix = options.prefix.value_or(workload.model ? "model" : "kernels");
  validate_prefix(prefix);
  if (options.freestanding && (!workload.model || options.threads.value_or(1) > 1))
    throw InputError("--freestanding is for a whole model, on one thread");

  ChosenSetting setting =
      setting_from(options, records, options.sram_bytes > 0 ? tasks_and_groups(workload) : tasks);
  // Any record runs on one thread, but defaults are best chosen for it.
  if (options.freestanding) setting.compile_for.threads = 1;
  require_precision(tasks, setting.compile_for);
  const Library library = library_for(options, prefix, setting.compile_for);
  const BuildCache cache = cache_for(options);
  FusionPlan fusion;
  Overrides overrides;
  if (options.sram_bytes > 0) fusion = fusion_plan_within_sram(workload, setting.compile_for, cache);
  if (options.sram_bytes == 0 && log && workload.model && !options.naive) {
    const FinalRound confirmed =
        log->best(subject_of_model(workload).key, setting.records_of).value_or(FinalRound());
    fusion = fusion_plan_in(confirmed, workload);
    overrides = overrides_in(confirmed);
  }
  workload = with_groups(workload, fusion);
  const std::vector<ChosenSchedule> schedules =
      options.naive ? naive_schedules(tasks, setting.compile_for)
                    : choose_schedules(tasks, records, setting, cache, overrides);

  require_within_sram(schedules, setting.compile_for.threads);

  std::vector<Row> rows{{"task", "name", "schedule"}};
  Json entries = Json::array();
  std::vector<int> untuned;
  for (const auto& [listed, scheduled, record] : schedules) {
    rows.push_back({std::to_string(listed->index), abbreviated(listed->name), describe_record(record)});
    entries.push_back({{"index", listed->index},
                       {"tuned", record.best.has_value()},
                       {"schedule", to_text(scheduled.schedule())}});
    if (record.best) {
      entries.back().update({{"best_ms", record.best->winner_ms},
                             {"trials", record.trials},
                             {"generator", record.best->generator},
                             {"carried_over", record.former != nullptr}});
    } else {
      entries.back()["reason"] = record.miss;
      untuned.push_back(listed->index);
    }
  }
  const size_t tuned = schedules.size() - untuned.size();
  Result result{{{"tuned", tuned},
                 {"untuned", untuned.size()},
                 {"skipped", tasks.size() - schedules.size()},
                 {"basis", basis_of(setting.records_of.device)}},
                format_table("><<", rows) + "\n"};
  result.json.update(to_json(setting.compile_for));
  result.json["tasks"] = entries;
  if (tuned > 0)
    result.text += fmt::format("The records were {} on {}.\n", basis_of(setting.records_of.device),
                               describe(setting.records_of));
  if (options.sram_bytes > 0 || !fusion.empty())
    add_segments(workload, schedules, setting.compile_for.threads, result);
  if (options.require_tuned && !untuned.empty()) {
    result.error =
        fmt::format("--require-tuned: no record for task {}; nothing was written", fmt::join(untuned, ", "));
    result.exit_status = kExitFailed;
    return result;
  }

  write_folder(options.output,
               compile_folder(workload, schedules, library, programs_for({}), cache, options.emit));
  if (library.target.isa.arch->launches_grids) {
    result.json["host"] = library.host.name;
    result.text +=
        fmt::format("Every operator runs on the OpenCL device; the calling CPU is {}.\n", library.host.name);
  }
  if (workload.model) {
    const int64_t arena_bytes = read_manifest(options.output).arena_bytes;
    result.json["arena_bytes"] = arena_bytes;
    result.text += fmt::format("The model runs in {} steps, in an arena of {}B.\n",
                               workload.model->steps.size(), format_count(static_cast<double>(arena_bytes)));
  }
  result.text += fmt::format("Wrote {} for {}: {} tuned, {} untuned.\n",
                             (fs::path(options.output) / shared_library_name(prefix)).string(),
                             describe(setting.compile_for), tuned, untuned.size());
  if (library.host.arch->platform == Platform::Android)
    result.text += fmt::format("For an app, copy what is in {} into its src/main.\n",
                               (fs::path(options.output) / "android").string());
  add_offloads(offloads_of(workload, library.target.isa.arch->launches_grids ? "opencl" : kCpu), options,
               result);
  return result;
}

}  // namespace hone
