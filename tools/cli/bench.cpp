// hone bench
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cost_model/statistics.h"
#include "tools/cli/commands.h"
#include "tools/cli/compiled_folder.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

constexpr double kMsForEachTask = 250;
constexpr double kMsForModel = 1000;

struct Times {
  double min_ms = 0;
  double median_ms = 0;

  void add(const std::vector<double>& samples, double weight) {
    min_ms += weight * std::ranges::min(samples);
    median_ms += weight * median(samples);
  }
};

// Of one use of each task, by index.
using TaskTimes = std::map<int, Times>;

TaskTimes time_apart(CompiledFolder& folder) {
  TaskTimes times;
  for (const ListedTask& listed : folder.manifest().tasks) {
    folder.bind(listed);
    times[listed.index].add(folder.time_ms(kMsForEachTask), 1);
  }
  return times;
}

TaskTimes time_within_model(CompiledFolder& folder, Times& whole) {
  const Manifest& manifest = folder.manifest();
  folder.bind({.task = manifest.signature});
  const std::vector<double> samples = folder.time_ms(kMsForModel);
  whole.add(samples, 1);

  std::map<int, double> uses;
  for (const CompiledStep& step : manifest.steps) ++uses[step.task];
  TaskTimes times;
  const std::vector<Samples> steps = folder.time_steps(static_cast<int>(samples.size()));
  for (size_t k = 0; k < steps.size(); ++k)
    times[manifest.steps[k].task].add(steps[k].ms, 1 / uses[manifest.steps[k].task]);
  return times;
}

}  // namespace

Result bench_tasks(const Options& options) {
  CompiledFolder folder(options);
  const Manifest& manifest = folder.manifest();
  Times whole;
  TaskTimes times = manifest.signature ? time_within_model(folder, whole) : time_apart(folder);
  Times total;
  for (const ListedTask& listed : manifest.tasks) {
    total.min_ms += static_cast<double>(listed.weight) * times[listed.index].min_ms;
    total.median_ms += static_cast<double>(listed.weight) * times[listed.index].median_ms;
  }

  std::vector<Row> rows{{"task", "name", "weight", "least", "median", "share"}};
  Json entries = Json::array();
  for (const ListedTask& listed : manifest.tasks) {
    const auto [min_ms, median_ms] = times[listed.index];
    const double share = static_cast<double>(listed.weight) * median_ms / total.median_ms;
    entries.push_back({{"index", listed.index},
                       {"name", listed.name},
                       {"weight", listed.weight},
                       {"min_ms", min_ms},
                       {"median_ms", median_ms},
                       {"share", share}});
    rows.push_back({std::to_string(listed.index), abbreviated(listed.name), std::to_string(listed.weight),
                    format_ms(min_ms), format_ms(median_ms), fmt::format("{:.1f}%", 100 * share)});
  }
  // One task that was asked for by index is reported as it is.
  if (!options.tasks.empty() && entries.size() == 1) {
    total = times[manifest.tasks[0].index];
  } else {
    rows.push_back({"", "all, by weight", "", format_ms(total.min_ms), format_ms(total.median_ms), ""});
  }
  if (manifest.signature && options.tasks.empty()) {
    total = whole;
    rows.push_back({"", "the whole model", "", format_ms(total.min_ms), format_ms(total.median_ms), ""});
  }

  const Roofline peaks = folder.runner().call(MeasureRoofline());
  return {{{"min_ms", total.min_ms},
           {"median_ms", total.median_ms},
           {"basis", basis_of(folder.device())},
           {"threads", manifest.threads},
           {"peak_flops_per_second", peaks.flops_per_second},
           {"peak_bytes_per_second", peaks.bytes_per_second},
           {"tasks", entries}},
          format_table("><>>>>", rows) +
              fmt::format(
                  "\n{} on {}.\n", format_basis(folder.device()),
                  manifest.isa.arch->launches_grids
                      ? folder.device().gpu.name + "; tasks by its own clock"
                      : fmt::format("{} with {} thread(s)", folder.device().cpu_model, manifest.threads))};
}

}  // namespace hone
