// hone tasks
#include <fmt/format.h>

#include <map>

#include "codegen/cpu/kernel.h"
#include "ir/text/printer.h"
#include "ir/work.h"
#include "schedules/describe.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tools/cli/manifest.h"
#include "tools/cli/npu.h"
#include "tools/cli/offloads.h"
#include "tuner/build/compile.h"
#include "tuner/measure/roofline.h"

namespace hone {
namespace {

struct Timing {
  Lookup record;
  double best_ms = 0;
  double roofline_ms = 0;
};

// The first two inputs, usually data and weights, say most about a task in one line.
std::string shapes_of(const Task& task) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const int position : task.inputs()) inputs.push_back(format_shape(task.tensors[position].shape));
  for (const int position : task.outputs()) outputs.push_back(format_shape(task.tensors[position].shape));
  if (inputs.size() > 2) inputs = {inputs[0], inputs[1], fmt::format("+{}", inputs.size() - 2)};
  return fmt::format("{} -> {}", fmt::join(inputs, ", "), fmt::join(outputs, ", "));
}

class Listing {
 public:
  Listing(const Options& options, const Log* log)
      : options_(options), workload_(selected_workload(options)), log_(log) {
    if (log_ != nullptr || !options.tasks.empty()) setting_ = setting_from(options, log_, tasks_);
    if (log_ == nullptr) return;
    RecordFinder finder(*log_, setting_.records_of, setting_.former_tasks);
    for (const ListedTask& listed : tasks_) {
      if (!listed.task) continue;
      Timing& timing = timings_[listed.index] = {.record = finder.find(listed)};
      if (!timing.record.best) continue;
      timing.best_ms = timing.record.best->winner_ms;
      timing.roofline_ms = roofline_ms(*listed.task, setting_.records_of);
      total_ms_ += static_cast<double>(listed.weight) * timing.best_ms;
      total_roofline_ms_ += static_cast<double>(listed.weight) * timing.roofline_ms;
    }
  }

  Result result() {
    rows_ = {{"task", "name", "weight", "shapes", "FLOPs", "bytes"}};
    if (log_ != nullptr) rows_[0].insert(rows_[0].end(), {"best", "share", "roofline"});
    Json entries = Json::array();
    for (const ListedTask& listed : tasks_) {
      entries.push_back({{"index", listed.index}, {"name", listed.name}});
      if (listed.task) {
        add_task(listed, *listed.task, entries.back());
      } else {
        entries.back()["skipped"] = listed.skipped;
        rows_.push_back(
            {std::to_string(listed.index), abbreviated(listed.name), "skipped: " + listed.skipped});
      }
    }
    Result result{{{"tasks", entries}},
                  format_table(log_ != nullptr ? "><><>>>>>" : "><><>>", rows_) + totals() + layers_ +
                      remarks() + details_};
    if (log_ != nullptr) {
      result.json.update(to_json(setting_.records_of));
      result.json.update({{"basis", basis_of(setting_.records_of.device)},
                          {"total_ms", if_measured(total_ms_)},
                          {"roofline_ms", if_measured(total_roofline_ms_)}});
    }
    add_placement(result);
    return result;
  }

 private:
  void add_placement(Result& result) const {
    const bool is_gpu =
        target_choice(options_).unit == Unit::Gpu || parse_target(setting_.records_of.target).is_gpu;
    const Offloads offloads = offloads_of(workload_, is_gpu ? "opencl" : kCpu);
    if (workload_.model && options_.dump_offloads != "-")
      result.text += "\n" + (options_.target.empty() ? summary_of(offloads) : to_text(offloads));
    add_offloads(offloads, options_, result);
  }

  void add_task(const ListedTask& listed, const Task& task, Json& entry) {
    entry.update({{"key", task_key(task)},
                  {"weight", listed.weight},
                  {"flops", flops_of(task)},
                  {"bytes", compulsory_bytes(task)},
                  {"inputs", tensors_as_json(task, task.inputs())},
                  {"outputs", tensors_as_json(task, task.outputs())},
                  {"inferred", listed.notes}});
    rows_.push_back({std::to_string(listed.index), abbreviated(listed.name), std::to_string(listed.weight),
                     shapes_of(task), format_count(static_cast<double>(flops_of(task))),
                     format_count(static_cast<double>(compulsory_bytes(task)))});
    if (!listed.layers.empty()) add_layers(listed, entry);
    for (const std::string& note : listed.notes) remarks_["inferred: " + note].push_back(listed.index);
    if (log_ != nullptr) add_timing(listed, entry);
    if (!options_.tasks.empty()) add_details(listed, task, entry);
  }

  void add_layers(const ListedTask& listed, Json& entry) {
    constexpr size_t kMostLayersInLine = 4;
    entry["layers"] = to_json(listed.layers);
    const size_t shown =
        options_.tasks.empty() ? std::min(listed.layers.size(), kMostLayersInLine) : listed.layers.size();
    std::vector<std::string> names;
    for (const Layer& layer : std::span(listed.layers).first(shown)) names.push_back(layer.name);
    layers_ += fmt::format(
        "{}Task {} computes {}{}\n", layers_.empty() ? "\n" : "", listed.index, fmt::join(names, ", "),
        shown < listed.layers.size() ? fmt::format(" and {} more", listed.layers.size() - shown) : "");
  }

  void add_timing(const ListedTask& listed, Json& entry) {
    const auto& [record, best_ms, bound_ms] = timings_.at(listed.index);
    const double share = best_ms > 0 ? static_cast<double>(listed.weight) * best_ms / total_ms_ : 0;
    entry.update({{"best_ms", if_measured(best_ms)},
                  {"share", if_measured(share)},
                  {"roofline_ms", if_measured(bound_ms)},
                  {"trials", record.trials}});
    rows_.back().insert(rows_.back().end(),
                        {format_ms(best_ms), best_ms > 0 ? fmt::format("{:.1f}%", 100 * share) : "-",
                         format_ratio(best_ms, bound_ms)});
    if (!record.best) {
      entry["untuned"] = record.miss;
      remarks_["untuned: " + record.miss].push_back(listed.index);
    } else if (record.best->generator != kGeneratorVersion) {
      remarks_["timed with another version of the code generator; `hone tune --retime` times it again"]
          .push_back(listed.index);
    }
  }

  void add_details(const ListedTask& listed, const Task& task, Json& entry) {
    const std::vector alone{listed};
    const ChosenSchedule chosen = choose_schedules(alone, log_, setting_, {})[0];
    const std::string expression = to_text(task, listed.weight);
    const std::string schedule = to_text(chosen.scheduled.schedule());
    const std::string loops =
        loop_nest_text(plan_kernel(chosen.scheduled, isa_named(setting_.compile_for.target)));
    entry.update({{"expression", expression}, {"schedule", schedule}, {"loop_nest", loops}});
    details_ += fmt::format("\nTask {}, key {}\n\n{}\n{} schedule for {}:\n{}\n\n{}", listed.index,
                            task_key(task), expression, chosen.record.best ? "Best" : "Default",
                            describe(setting_.compile_for), schedule, loops);
  }

  std::string totals() const {
    if (total_ms_ <= 0) return {};
    return fmt::format("\nThe tuned tasks take {} by weight, {} their roofline at {}.\n{} on {}.\n",
                       format_ms(total_ms_), format_ratio(total_ms_, total_roofline_ms_),
                       format_peaks(setting_.records_of), format_basis(setting_.records_of.device),
                       describe(setting_.records_of));
  }

  std::string remarks() const {
    std::string text = remarks_.empty() ? "" : "\n";
    for (const auto& [remark, indices] : remarks_)
      text += fmt::format("Task{} {}: {}\n", indices.size() > 1 ? "s" : "", fmt::join(indices, ", "), remark);
    return text;
  }

  const Options& options_;
  Workload workload_;
  const std::vector<ListedTask>& tasks_ = workload_.tasks;
  const Log* log_;
  ChosenSetting setting_;
  std::map<int, Timing> timings_;
  double total_ms_ = 0;
  double total_roofline_ms_ = 0;
  std::vector<Row> rows_;
  std::map<std::string, std::vector<int>> remarks_;
  std::string layers_;
  std::string details_;
};

}  // namespace

Result list_tasks(const Options& options) {
  const std::optional<Log> log = log_for(options);
  const Log* records = log ? &*log : nullptr;
  return is_for_npu(options, records) ? list_for_npu(options, records) : Listing(options, records).result();
}

}  // namespace hone
