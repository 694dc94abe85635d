#include "tuner/lookup/overrides.h"

#include <nlohmann/json.hpp>

namespace hone {

Overrides those_that_gain(Overrides overrides, const Workload& workload, const RoundTimes& without,
                          const RoundTimes& with) {
  constexpr double kClearlyFaster = 0.97;
  const size_t rounds = without.at(0).size();
  std::vector<RoundTimes> by_task(workload.tasks.size(), RoundTimes(2, std::vector<double>(rounds)));
  const std::vector<Step>& steps = workload.model.value().steps;
  for (size_t step = 0; step < steps.size(); ++step) {
    for (size_t round = 0; round < rounds && steps[step].is_kernel(); ++round) {
      by_task[steps[step].task][0][round] += without[step][round];
      by_task[steps[step].task][1][round] += with[step][round];
    }
  }
  for (size_t k = 0; k < by_task.size(); ++k) {
    if (ratio_to_incumbent(by_task[k], 1) > kClearlyFaster)
      overrides.erase(task_key(workload.tasks[k].task.value()));
  }
  return overrides;
}

std::string details_of(const Overrides& overrides) {
  nlohmann::json details = nlohmann::json::object();
  for (const auto& [key, each] : overrides)
    details["overrides"][key] = {{"loser", each.loser}, {"schedule", each.schedule}};
  return details.dump();
}

Overrides overrides_in(const FinalRound& round) {
  const auto logged = nlohmann::json::parse(round.details).value("overrides", nlohmann::json::object());
  Overrides overrides;
  for (const auto& [key, each] : logged.items()) overrides[key] = {each.at("loser"), each.at("schedule")};
  return overrides;
}

}  // namespace hone
