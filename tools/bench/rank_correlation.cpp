// rank-correlation SEEN.db UNSEEN.db: trains the cost model on one log, and ranks those trials of another
// that the first does not hold. Prints Spearman's coefficient, averaged over the tasks by their number of
// trials.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "cost_model/statistics.h"
#include "ir/text/task_parser.h"
#include "tuner/measure/device.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

constexpr size_t kLeastTrials = 8;

void report(const Log& seen, const Log& unseen) {
  const Setting setting = seen.settings().at(0);
  LearnedModel model;
  WarmStarts unused;
  learn_from_log(seen, setting, {}, model, unused);
  model.refresh();

  double trials = 0;
  double of_model = 0;
  double of_prior = 0;
  double of_shipped = 0;
  const LearnedModel shipped(shipped_trees(target_of(setting)));
  for (const Subject& subject : unseen.subjects(setting)) {
    const std::vector<Trial> known = seen.trials(subject.key, setting);
    std::vector<Trial> fresh = unseen.trials(subject.key, setting);
    std::erase_if(fresh, [&](const Trial& trial) {
      return std::ranges::count(known, trial.configuration, &Trial::configuration) > 0;
    });
    Space space = make_space(parse_task(subject.text), setting);
    std::vector<Features> features;
    std::vector<double> times;
    for (const Measured& each : measured_among(space, fresh)) {
      features.push_back(features_of(each.scheduled, space.target()));
      times.push_back(each.relative_time);
    }
    if (times.size() < kLeastTrials) continue;
    const auto count = static_cast<double>(times.size());
    trials += count;
    of_model += count * rank_correlation(model.predict(features), times).value_or(0);
    of_shipped += count * rank_correlation(shipped.predict(features), times).value_or(0);
    of_prior += count * rank_correlation(LearnedModel().predict(features), times).value_or(0);
  }
  fmt::print(R"({{"trials": {}, "model": {}, "prior": {}, "shipped": {}}})"
             "\n",
             trials, of_model / trials, of_prior / trials, of_shipped / trials);
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  using hone::Log;
  const std::span arguments(argv, argc);
  if (arguments.size() != 3) throw std::invalid_argument("usage: rank-correlation SEEN.db UNSEEN.db");
  hone::report(Log(arguments[1], Log::Mode::Read), Log(arguments[2], Log::Mode::Read));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
