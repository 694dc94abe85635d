#include "requests/tuning.h"

namespace hone {

WeightedTimes weighted_times(const TuneReport& report) {
  WeightedTimes total;
  for (const TunedTask& task : report.tasks) {
    const auto weight = static_cast<double>(task.state.best_ms > 0 ? task.weight : 0);
    total.default_ms += weight * task.state.default_ms;
    total.best_ms += weight * task.state.best_ms;
    total.roofline_ms += weight * task.roofline_ms;
    total.claimed_ms += weight * task.state.claimed_ms();
    total.noise += weight * task.state.default_ms * task.state.noise;
  }
  if (total.default_ms > 0) total.noise /= total.default_ms;
  return total;
}

}  // namespace hone
