// hone bench
#include "driver/bench.h"

#include <fmt/format.h>

#include "tools/cli/commands.h"
#include "tools/cli/format.h"

namespace hone {

Printout bench_command(const LibraryChoice& library) {
  const auto [setting, tasks, by_weight, model] = bench(library, terminal_listener());
  Latency total = by_weight;
  std::vector<Row> rows{{"task", "name", "weight", "least", "median", "share"}};
  Json entries = Json::array();
  for (const BenchedTask& task : tasks) {
    const auto [min_ms, median_ms] = task.latency;
    const double share = static_cast<double>(task.weight) * median_ms / total.median_ms;
    entries.push_back({{"index", task.index},
                       {"name", task.name},
                       {"weight", task.weight},
                       {"min_ms", min_ms},
                       {"median_ms", median_ms},
                       {"share", share}});
    rows.push_back({std::to_string(task.index), abbreviated(task.name), std::to_string(task.weight),
                    format_ms(min_ms), format_ms(median_ms), fmt::format("{:.1f}%", 100 * share)});
  }
  // One task that was asked for by index is reported as it is.
  if (!library.tasks.empty() && entries.size() == 1) {
    total = tasks[0].latency;
  } else {
    rows.push_back({"", "all, by weight", "", format_ms(total.min_ms), format_ms(total.median_ms), ""});
  }
  if (model && library.tasks.empty()) {
    total = *model;
    rows.push_back({"", "the whole model", "", format_ms(total.min_ms), format_ms(total.median_ms), ""});
  }

  return {
      {{"min_ms", total.min_ms},
       {"median_ms", total.median_ms},
       {"basis", to_text(basis_of(setting.device))},
       {"threads", setting.threads},
       {"peak_flops_per_second", setting.peak_flops_per_second},
       {"peak_bytes_per_second", setting.peak_bytes_per_second},
       {"tasks", entries}},
      format_table("><>>>>", rows) +
          fmt::format("\n{} on {}.\n", format_basis(setting.device),
                      !setting.accelerator.empty()
                          ? setting.accelerator + "; tasks by its own clock"
                          : fmt::format("{} with {} thread(s)", setting.device.cpu_model, setting.threads))};
}

}  // namespace hone
