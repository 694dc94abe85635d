#include "backends/split/plan.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "ir/offloads.h"
#include "ir/targets/target.h"
#include "support/hash.h"

namespace hone {
namespace {

Subject hand_overs_subject() {
  const std::string text = "hand-overs between the CPU and the GPU";
  return {to_string(hash_of(text)), "a crossing", text, SubjectKind::Model};
}

std::optional<HandOverTimes> hand_overs_in(const Log& log, const Setting& gpu) {
  const std::optional<FinalRound> round = log.best(hand_overs_subject().key, gpu);
  if (!round) return std::nullopt;
  const auto details = nlohmann::json::parse(round->details);
  return HandOverTimes{details.value("launch_ms", 0.0), round->winner_ms, details.value("ms_per_byte", 0.0)};
}

// For each task; infinite without a record.
std::vector<double> logged_ms(const Workload& workload, const Log& log, const ChosenSetting& setting) {
  RecordFinder finder(log, setting.records_of, setting.former_tasks);
  std::vector<double> times;
  for (const ListedTask& listed : workload.tasks)
    times.push_back(finder.find(listed).best.value_or(FinalRound{.winner_ms = INFINITY}).winner_ms);
  return times;
}

std::string reason_for(StepTimes times, bool is_on_gpu) {
  if (std::isinf(times.cpu_ms)) return "it has not been timed on the CPU";
  if (std::isinf(times.gpu_ms)) return "it has no verified kernel for OpenCL";
  const bool is_slower_here = is_on_gpu != (times.gpu_ms < times.cpu_ms);
  return fmt::format("{:.3g} ms on the CPU, {:.3g} ms on OpenCL{}", times.cpu_ms, times.gpu_ms,
                     is_slower_here ? ", but handing it over would cost more" : "");
}

}  // namespace

void add_hand_overs(Log& log, const Setting& gpu, const HandOverTimes& times) {
  const nlohmann::json details{{"launch_ms", times.launch_ms}, {"ms_per_byte", times.ms_per_byte}};
  const double ms = std::max(times.crossing_ms, 1e-6);  // A log takes 0 for no time.
  log.add_final_round(hand_overs_subject(), gpu,
                      {.winner = "map",
                       .winner_ms = ms,
                       .default_ms = ms,
                       .generator = generator_of(gpu.target),
                       .details = details.dump()});
}

SplitPlan plan_split(const Workload& workload, const Log* log, const ChosenSetting& cpu,
                     const ChosenSetting& gpu) {
  const Model& model = workload.model.value();
  const std::optional<HandOverTimes> hand_overs =
      log != nullptr ? hand_overs_in(*log, gpu.records_of) : std::nullopt;
  if (!hand_overs)
    return {GpuSteps(model.steps.size()),
            std::vector<std::string>(model.steps.size(), "it has not been tuned with --target cpu+opencl")};

  const std::vector<double> cpu_ms = logged_ms(workload, *log, cpu);
  const std::vector<double> gpu_ms = logged_ms(workload, *log, gpu);
  std::vector<StepTimes> times;
  for (const Step& step : model.steps)
    times.push_back(std::isinf(cpu_ms[step.task]) ? StepTimes{0, INFINITY}
                                                  : StepTimes{cpu_ms[step.task], gpu_ms[step.task]});
  SplitPlan plan{fastest_split(model, times, *hand_overs)};
  for (size_t k = 0; k < times.size(); ++k)
    plan.reasons.push_back(
        reason_for({cpu_ms[model.steps[k].task], gpu_ms[model.steps[k].task]}, plan.on_gpu[k]));
  if (std::ranges::count(cpu_ms, INFINITY) == 0) plan.ms = split_ms(model, plan.on_gpu, times, *hand_overs);
  return plan;
}

Offloads offloads_of(const Workload& workload, const SplitPlan& plan) {
  Offloads offloads = offloads_of(workload, kCpu);
  for (Offload& each : offloads.operators) {
    if (each.step == 0) continue;
    each.target = plan.on_gpu[each.step - 1] ? kOpenCl : kCpu;
    each.reason = plan.reasons[each.step - 1];
  }
  offloads.crossings = {};
  for (const Transfer& each : transfers_for(workload.model.value(), plan.on_gpu)) {
    ++offloads.crossings.count;
    offloads.crossings.bytes += workload.model->memories[each.memory].bytes;
  }
  return offloads;
}

}  // namespace hone
