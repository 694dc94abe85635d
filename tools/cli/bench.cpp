// hone bench
#include <fmt/core.h>

#include <algorithm>

#include "cost_model/statistics.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tools/cli/manifest.h"

namespace hone {
namespace {

constexpr double kMsForEachTask = 250;
constexpr double kLeastRounds = 5;
constexpr double kMostRounds = 101;

std::vector<double> samples_ms(CompiledFolder& folder, const ListedTask& listed) {
  const int64_t kernel = folder.bind(listed, describe_tensors(listed.task.value(), {-1, 1}, 1));
  const auto time = [&](int rounds) {
    return folder.runner().call(Time{{kernel}, rounds}, kLongestRun).kernels.at(0).ms;
  };
  const double warm_ms = time(2).back();
  return time(static_cast<int>(std::clamp(kMsForEachTask / warm_ms, kLeastRounds, kMostRounds)));
}

}  // namespace

Result bench_tasks(const Options& options) {
  CompiledFolder folder(options);
  std::vector<Row> rows{{"task", "name", "weight", "least", "median"}};
  Json entries = Json::array();
  double total_min_ms = 0;
  double total_median_ms = 0;
  for (const ListedTask& listed : folder.tasks()) {
    const std::vector<double> samples = samples_ms(folder, listed);
    const double min_ms = std::ranges::min(samples);
    const double median_ms = median(samples);
    total_min_ms += static_cast<double>(listed.weight) * min_ms;
    total_median_ms += static_cast<double>(listed.weight) * median_ms;
    entries.push_back({{"index", listed.index},
                       {"name", listed.name},
                       {"weight", listed.weight},
                       {"min_ms", min_ms},
                       {"median_ms", median_ms}});
    rows.push_back({std::to_string(listed.index), abbreviated(listed.name), std::to_string(listed.weight),
                    format_ms(min_ms), format_ms(median_ms)});
  }
  // One task that was asked for by index is reported as it is.
  if (!options.tasks.empty() && entries.size() == 1) {
    total_min_ms = entries[0]["min_ms"];
    total_median_ms = entries[0]["median_ms"];
  } else {
    rows.push_back({"", "all, by weight", "", format_ms(total_min_ms), format_ms(total_median_ms)});
  }
  const Roofline peaks = folder.runner().call(MeasureRoofline());
  return {{{"min_ms", total_min_ms},
           {"median_ms", total_median_ms},
           {"basis", "measured"},
           {"threads", folder.threads()},
           {"peak_flops_per_second", peaks.flops_per_second},
           {"peak_bytes_per_second", peaks.bytes_per_second},
           {"tasks", entries}},
          format_table("><>>>", rows) + fmt::format("\nMeasured on {} with {} thread(s).\n",
                                                    folder.runner().device().cpu_model, folder.threads())};
}

}  // namespace hone
