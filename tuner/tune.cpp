#include "tuner/tune.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <set>

#include "ir/error.h"
#include "tuner/budget.h"
#include "tuner/roofline.h"

namespace hone {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kTrialsInRound = 8;
constexpr size_t kStartsForEachWorker = 3;
constexpr double kGuessedSecondsPerTrial = 0.2;
// A task's final takes this share of the time spent searching it, within these bounds on its rounds.
constexpr double kFinalShare = 0.06;
constexpr double kLeastFinalRounds = 7;
constexpr double kMostFinalRounds = 61;
constexpr double kSecondsToBuildFinalists = 0.4;
constexpr int64_t kLeastTrialsForFinal = 3;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// One distinct task.
struct Job {
  std::unique_ptr<TaskSearch> search;
  int first_index = 0;
  int64_t weight = 0;
  double roofline_ms = 0;
  double search_seconds = 0;
  double final_round_seconds = 0;
  std::string problem;
  bool problem_is_input = false;

  const SearchState& state() const { return search->state(); }
  bool is_open() const { return problem.empty() && state().best_ms > 0; }
  bool needs_final() const {
    return is_open() && state().trials >= kLeastTrialsForFinal && final_round_seconds > 0;
  }
  int final_rounds() const {
    return static_cast<int>(
        std::clamp(kFinalShare * search_seconds / final_round_seconds, kLeastFinalRounds, kMostFinalRounds));
  }
  double final_seconds() const {
    return needs_final() ? kSecondsToBuildFinalists + (final_rounds() + 2) * final_round_seconds : 0;
  }
  double seconds_per_trial() const {
    return (search_seconds + kGuessedSecondsPerTrial) / static_cast<double>(state().trials + 1);
  }
};

class Tuning {
 public:
  Tuning(const std::vector<ListedTask>& tasks, Log& log, const Setting& setting, const Programs& programs,
         const TuneOptions& options)
      : options_(options), shop_{log,
                                 log.add_setting(setting),
                                 BuildPool(programs.worker),
                                 Testbed(programs.runner, setting.threads),
                                 {},
                                 options.ranker,
                                 Rng(options.seed),
                                 options.build_timeout,
                                 options.cache} {
    std::map<std::string, size_t> by_key;
    for (const ListedTask& listed : tasks) {
      if (!listed.task) continue;
      const auto [place, is_new] = by_key.emplace(task_key(*listed.task), jobs_.size());
      if (is_new) jobs_.push_back({std::make_unique<TaskSearch>(*listed.task, shop_), listed.index});
      jobs_[place->second].weight += listed.weight;
      entries_.emplace_back(TunedTask{listed.index, listed.name, listed.weight}, place->second);
      keys_.insert(place->first);
    }
  }

  TuneReport run() {
    measure_roofline();
    if (options_.ranker == Ranker::Model) learn_from_log(shop_.log, shop_.setting, keys_, shop_.model);
    const std::vector<Job*> heaviest_first = by_expected_share();
    start(heaviest_first);
    search();
    for (Job* job : heaviest_first) {
      if (!job->needs_final() || options_.is_interrupted() || seconds_left() < job->final_seconds() / 2)
        continue;
      attempt(*job, "timing the finalists of", [&] { job->search->run_final(job->final_rounds()); });
    }
    if (!options_.is_interrupted()) measure_roofline();
    return report();
  }

 private:
  double seconds_left() const { return options_.seconds.value_or(INFINITY) - seconds_since(start_); }

  int64_t trials_done() const {
    int64_t trials = 0;
    for (const Job& job : jobs_) trials += job.state().trials;
    return trials;
  }

  double seconds_left_to_search() const {
    double seconds = seconds_left();
    for (const Job& job : jobs_) seconds -= job.final_seconds();
    return seconds;
  }

  void measure_roofline() {
    const Roofline rates = shop_.testbed.measure_roofline();
    Setting& setting = shop_.setting;
    setting.peak_flops_per_second = std::max(setting.peak_flops_per_second, rates.flops_per_second);
    setting.peak_bytes_per_second = std::max(setting.peak_bytes_per_second, rates.bytes_per_second);
    for (const Job& job : jobs_) {
      if (job.is_open()) raise_peaks(setting, job.search->task(), job.state().best_ms);
    }
    for (Job& job : jobs_) job.roofline_ms = roofline_ms(job.search->task(), setting);
    shop_.log.add_setting(setting);
  }

  // Tasks that the log lacks come first, so that short runs in a row get through a long list.
  std::vector<Job*> by_expected_share() {
    std::multimap<std::pair<bool, double>, Job*> ordered;
    for (Job& job : jobs_) {
      const bool is_logged = !shop_.log.trial_counts(task_key(job.search->task()), shop_.setting).empty();
      ordered.emplace(std::pair(is_logged, -static_cast<double>(job.weight) * job.roofline_ms), &job);
    }
    std::vector<Job*> jobs;
    jobs.reserve(ordered.size());
    for (const auto& [rank, job] : ordered) jobs.push_back(job);
    return jobs;
  }

  void attempt(Job& job, std::string_view activity, const std::function<void()>& step) {
    options_.on_progress(report(), fmt::format("{} task {}", activity, job.first_index));
    try {
      step();
    } catch (const Untunable& reason) {
      job.problem = reason.what();
      job.problem_is_input = reason.is_input();
    }
  }

  void start(std::span<Job* const> jobs) {
    while (!jobs.empty() && seconds_left() > 0 && !options_.is_interrupted()) {
      const std::span<Job* const> batch =
          jobs.first(std::min(jobs.size(), kStartsForEachWorker * shop_.builders.size()));
      jobs = jobs.subspan(batch.size());
      std::vector<TaskSearch*> searches;
      for (const Job* job : batch) searches.push_back(job->search.get());
      TaskSearch::prepare(searches, shop_);
      for (Job* job : batch) {
        if (seconds_left() > 0 && !options_.is_interrupted())
          attempt(*job, "timing the default of", [&] { job->search->start(); });
      }
    }
  }

  std::vector<Prospect> prospects() const {
    std::vector<Prospect> all;
    all.reserve(jobs_.size());
    for (const Job& job : jobs_) {
      const SearchState& state = job.state();
      all.push_back({job.weight, state.best_ms, job.roofline_ms, state.trials + state.logged_trials,
                     state.trials_since_gain, job.seconds_per_trial(), state.is_exhausted || !job.is_open()});
    }
    return all;
  }

  void search() {
    const auto trials_left = [&] { return options_.trials.value_or(INT64_MAX) - trials_done(); };
    const auto goes_on = [&] {
      return trials_left() > 0 && seconds_left_to_search() > 0 && !options_.is_interrupted();
    };
    while (goes_on()) {
      const std::vector<Prospect> all = prospects();
      const std::optional<size_t> chosen = most_promising(all);
      if (!chosen) return;
      Job& job = jobs_[*chosen];

      // A first visit is short, so that a small budget reaches every task.
      const int64_t untried = std::ranges::count_if(
          all, [](const Prospect& each) { return each.trials == 0 && !each.is_exhausted; });
      const auto workers = static_cast<int64_t>(shop_.builders.size());
      const double affordable =
          std::min(static_cast<double>(trials_left()), seconds_left_to_search() / job.seconds_per_trial());
      const auto wanted = static_cast<double>(untried > 0 ? workers : round_up(kTrialsInRound, workers));
      const auto count = static_cast<size_t>(
          std::clamp(affordable / static_cast<double>(std::max<int64_t>(untried, 1)), 1.0, wanted));

      const Clock::time_point began = Clock::now();
      if (options_.ranker == Ranker::Model) shop_.model.refresh();
      attempt(job, "searching", [&] { job.search->run_round(count, goes_on); });
      job.search_seconds += seconds_since(began);
      job.final_round_seconds = job.search->final_round_ms() / 1e3;
    }
  }

  TuneReport report() const {
    TuneReport result{.setting = shop_.setting,
                      .trials = trials_done(),
                      .seconds = seconds_since(start_),
                      .was_interrupted = options_.is_interrupted()};
    for (const Job& job : jobs_) result.failures += job.state().failures;
    for (const auto& [entry, position] : entries_) {
      const Job& job = jobs_[position];
      result.tasks.push_back({entry.index, entry.name, entry.weight, job.state(), job.roofline_ms,
                              job.problem, job.problem_is_input});
    }
    return result;
  }

  Clock::time_point start_ = Clock::now();
  const TuneOptions& options_;
  Workshop shop_;
  std::vector<Job> jobs_;
  std::vector<std::pair<TunedTask, size_t>> entries_;  // With the position of their job.
  std::set<std::string> keys_;
};

}  // namespace

TuneReport tune(const std::vector<ListedTask>& tasks, Log& log, const Setting& setting,
                const Programs& programs, const TuneOptions& options) {
  return Tuning(tasks, log, setting, programs, options).run();
}

}  // namespace hone
