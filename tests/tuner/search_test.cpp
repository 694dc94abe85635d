// The search, against a simulated device whose best schedule is known.
#include <set>

#include "backends/cpu/backend.h"
#include "cost_model/statistics.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"
#include "support/checks.h"
#include "support/simulated_device.h"
#include "support/work_folder.h"
#include "tuner/search/tune.h"

namespace hone {
namespace {

class SimulatedSearch {
 public:
  TunedTask run(int64_t trials, Ranker ranker, uint64_t seed) {
    const Endpoint device = command_endpoint(
        "simulated",
        {"python3", HONE_TESTS "/support/stand_in_runner.py", HONE_BIN "/hone-runner", "--simulates"});
    return tune(tasks_, log_, setting_, {{device}, {HONE_BIN "/faulty-worker", "simulates"}},
                {.limits = {.trials = trials}, .seed = seed, .ranker = ranker})
        .tasks.at(0);
  }

  double logged_best_ms() const {
    return simulated_ms(parse_schedule(log_.best(key_, setting_).value().winner));
  }

  std::vector<Trial> trials() const { return log_.trials(key_, setting_); }

 private:
  std::vector<ListedTask> tasks_ = parse_task_list(kSimulatedTask, "dense");
  std::string key_ = task_key(tasks_[0].task.value());
  WorkFolder folder_;
  Log log_{folder_.path_of("t.db"), Log::Mode::Write};
  // The same space and the same default on any x86 machine.
  Setting setting_{{.cpu_model = "simulated"}, "x86-64-sse4"};
};

TEST(Search, FindsTheKnownBestAndTellsItsTrueGain) {
  for (const uint64_t seed : {1, 2, 3}) {
    SimulatedSearch search;
    const SearchState state = search.run(200, Ranker::Model, seed).state;
    const double default_ms = simulated_ms(parse_schedule(state.default_schedule));
    ASSERT_GT(default_ms, 1.5 * kBestSimulatedMs) << "there must be something to find";
    EXPECT_EQ(search.logged_best_ms(), kBestSimulatedMs) << state.best_schedule;
    EXPECT_NEAR(state.default_ms / state.claimed_ms(), default_ms / kBestSimulatedMs, 0.05);
  }
}

TEST(Search, LearnsWhatThePriorMisses) {
  const auto later_trials_ms = [](Ranker ranker) {
    SimulatedSearch search;
    search.run(80, ranker, 1);
    const std::vector<Trial> trials = search.trials();
    std::vector<double> ms;
    for (const Trial& trial : std::span(trials).last(32))
      ms.push_back(simulated_ms(parse_schedule(trial.configuration)));
    return median(ms);
  };
  const double learned_ms = later_trials_ms(Ranker::Model);
  EXPECT_LT(learned_ms, 0.85 * later_trials_ms(Ranker::Prior));
  EXPECT_LT(learned_ms, 0.85 * later_trials_ms(Ranker::Random));
}

TEST(Search, GoesOnFromTheLogWithoutRepeatingOrLosingAnything) {
  SimulatedSearch search;
  // With one seed, random picks are the same in each run.
  search.run(30, Ranker::Random, 1);
  const double first_ms = search.logged_best_ms();
  EXPECT_NEAR(search.run(0, Ranker::Model, 1).state.best_ms, first_ms, 0.03);
  search.run(30, Ranker::Random, 1);
  std::set<std::string> distinct;
  for (const Trial& trial : search.trials()) distinct.insert(trial.configuration);
  EXPECT_EQ(distinct.size(), 60);
  EXPECT_LE(search.logged_best_ms(), first_ms);
}

}  // namespace
}  // namespace hone
