#include "driver/bench.h"

#include <algorithm>
#include <map>

#include "backends/native/compiled_folder.h"
#include "cost_model/statistics.h"

namespace hone {
namespace {

constexpr double kMsForEachTask = 250;
constexpr double kMsForModel = 1000;

Latency latency_of(const std::vector<double>& samples_ms) {
  return {std::ranges::min(samples_ms), median(samples_ms)};
}

void add(Latency part, double weight, Latency& total) {
  total.min_ms += weight * part.min_ms;
  total.median_ms += weight * part.median_ms;
}

// Of one use of each task, by index.
using TaskTimes = std::map<int, Latency>;

TaskTimes time_apart(CompiledFolder& folder) {
  TaskTimes times;
  for (const ListedTask& listed : folder.manifest().tasks) {
    folder.bind(listed);
    times[listed.index] = latency_of(folder.time_ms(kMsForEachTask));
  }
  return times;
}

TaskTimes time_within_model(CompiledFolder& folder, std::optional<Latency>& whole) {
  const Manifest& manifest = folder.manifest();
  const MadeUpRun run = made_up_run(manifest, manifest.signature.value());
  folder.bind({.task = run.task}, {}, run.sizes);
  const std::vector<double> samples = folder.time_ms(kMsForModel);
  whole = latency_of(samples);

  std::map<int, double> uses;
  for (const CompiledStep& step : manifest.steps) ++uses[step.task];
  TaskTimes times;
  const std::vector<Samples> steps = folder.time_steps(static_cast<int>(samples.size()));
  for (size_t k = 0; k < steps.size(); ++k)
    add(latency_of(steps[k].ms), 1 / uses[manifest.steps[k].task], times[manifest.steps[k].task]);
  return times;
}

}  // namespace

BenchResult bench(const LibraryChoice& library, const Listener& listener) {
  CompiledFolder folder(library, listener);
  const Manifest& manifest = folder.manifest();
  BenchResult result;
  TaskTimes times = manifest.signature ? time_within_model(folder, result.model) : time_apart(folder);
  for (const ListedTask& listed : manifest.tasks) {
    result.tasks.push_back({listed.index, listed.name, listed.weight, times[listed.index]});
    add(times[listed.index], static_cast<double>(listed.weight), result.by_weight);
  }
  const Roofline peaks = folder.runner().call(MeasureRoofline());
  result.setting = {folder.device(),        std::string(manifest.isa.name), manifest.threads,
                    peaks.flops_per_second, peaks.bytes_per_second,         folder.device().gpu.name};
  return result;
}

}  // namespace hone
