#include "tuner/search/tune.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <memory>
#include <set>

#include "support/at_exit.h"
#include "support/error.h"
#include "tuner/measure/device_pool.h"
#include "tuner/measure/roofline.h"
#include "tuner/search/budget.h"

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
constexpr double kMostShareForRuns = 0.15;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// By the indices that `hone tasks` shows, where a group has none of its own.
std::string label_of(const ListedTask& listed) {
  return listed.members.empty() ? fmt::format("task {}", listed.index)
                                : fmt::format("tasks {} fused", fmt::join(listed.members, "+"));
}

// With the model's own name for the first node that it computes.
std::string long_label_of(const ListedTask& listed) {
  if (listed.layers.empty()) return label_of(listed);
  return fmt::format("{} ({}, from node '{}')", label_of(listed), listed.name, listed.layers[0].name);
}

// One distinct task.
struct Job {
  std::unique_ptr<TaskSearch> search;
  std::string label;  // For people.
  double roofline_ms = 0;
  int rounds_under_way = 0;
  double search_seconds = 0;
  double final_round_seconds = 0;
  std::string problem;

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
      : options_(options),
        context_{log,
                 log.add_setting(setting),
                 BuildPool(programs.worker, programs.cutoff),
                 options.ranker,
                 Rng(options.seed),
                 options.build_timeout,
                 options.cache,
                 options.seed_settings,
                 LearnedModel(options.ranker == Ranker::Model ? shipped_trees(target_of(setting)) : Trees())},
        pool_(context_, programs.runners,
              {isa_named(setting.target),
               {setting.threads, options.cores},
               options.prepare_runner,
               options.model_weight_bytes},
              options.patience_seconds,
              [this] { return seconds_left() > 0 && !options_.limits.is_interrupted(); }) {
    std::map<std::string, size_t> by_key;
    for (const ListedTask& listed : tasks) {
      if (!listed.task) continue;
      const auto [place, is_new] = by_key.emplace(task_key(*listed.task), jobs_.size());
      if (is_new) {
        const auto samples = options.samples.find(place->first);
        jobs_.push_back(
            {std::make_unique<TaskSearch>(
                 *listed.task, samples == options.samples.end() ? std::vector<Bytes>() : samples->second,
                 options.subject_kind, context_),
             label_of(listed)});
      }
      jobs_[place->second].search->add_weight(listed.weight);
      entries_.emplace_back(TunedTask{.index = listed.index,
                                      .name = listed.name,
                                      .weight = listed.weight,
                                      .label = long_label_of(listed)},
                            place->second);
      keys_.insert(place->first);
    }
  }

  TuneReport run() {
    const std::scoped_lock lock(context_.mutex);
    measure_roofline();
    if (options_.ranker == Ranker::Model)
      learn_from_log(context_.log, context_.setting, keys_, context_.model, context_.warm_starts);
    const std::deque<Job*> heaviest_first = by_expected_share();
    work_off(heaviest_first,
             [&](PooledDevice& device, std::deque<Job*>& waiting) { start_some(device, waiting); });
    pool_.on_every_device([&](PooledDevice& device) { search(device); });
    work_off(heaviest_first,
             [&](PooledDevice& device, std::deque<Job*>& waiting) { finish_one(device, waiting); });
    if (!options_.limits.is_interrupted()) measure_roofline();
    return report();
  }

 private:
  double seconds_left() const {
    return options_.limits.seconds.value_or(INFINITY) - options_.limits.seconds_taken();
  }

  // `take` does some jobs from the front, and puts back those that a lost device leaves undone.
  void work_off(std::deque<Job*> waiting, const std::function<void(PooledDevice&, std::deque<Job*>&)>& take) {
    while (!waiting.empty() && pool_.has_time() && pool_.devices_left() > 0) {
      pool_.on_every_device([&](PooledDevice& device) {
        while (!waiting.empty() && pool_.has_time() && !device.is_gone) take(device, waiting);
      });
    }
  }

  int64_t trials_done() const {
    int64_t trials = 0;
    for (const Job& job : jobs_) trials += job.state().trials;
    return trials;
  }

  double seconds_left_to_search() const {
    double seconds = seconds_left() - options_.seconds_kept;
    double run_seconds = 0;
    for (const Job& job : jobs_) {
      seconds -= job.final_seconds() / static_cast<double>(std::max<int64_t>(pool_.devices_left(), 1));
      run_seconds += static_cast<double>(job.state().weight) * job.state().best_ms / 1e3;
    }
    return seconds - std::min(options_.runs_kept * run_seconds,
                              kMostShareForRuns * options_.limits.seconds.value_or(0));
  }

  void measure_roofline() {
    Roofline rates;
    pool_.on_any_device([&](PooledDevice& device) { rates = device.measurer.measure_roofline(); });
    Setting& setting = context_.setting;
    setting.peak_flops_per_second = std::max(setting.peak_flops_per_second, rates.flops_per_second);
    setting.peak_bytes_per_second = std::max(setting.peak_bytes_per_second, rates.bytes_per_second);
    for (const Job& job : jobs_) {
      if (job.is_open()) raise_peaks(setting, job.search->task(), job.state().best_ms);
    }
    for (Job& job : jobs_) job.roofline_ms = roofline_ms(job.search->task(), setting);
    Setting unnamed = setting;
    unnamed.device.name.clear();  // Or a name that the log made up would count as the user's.
    context_.log.add_setting(unnamed);
  }

  // Tasks that the log lacks come first, so that short runs in a row get through a long list.
  std::deque<Job*> by_expected_share() {
    std::multimap<std::pair<bool, double>, Job*> ordered;
    for (Job& job : jobs_) {
      const bool is_logged =
          !context_.log.trial_counts(task_key(job.search->task()), context_.setting).empty();
      ordered.emplace(std::pair(is_logged, -static_cast<double>(job.state().weight) * job.roofline_ms), &job);
    }
    std::deque<Job*> jobs;
    for (const auto& [rank, job] : ordered) jobs.push_back(job);
    return jobs;
  }

  void attempt(Job& job, std::string_view activity, const std::function<void()>& step) {
    options_.listener.on_progress(report(), fmt::format("{} {}", activity, job.label));
    try {
      step();
    } catch (const Untunable& reason) {
      job.problem = reason.what();
    }
  }

  void start_some(PooledDevice& device, std::deque<Job*>& waiting) {
    const auto count = std::min(kStartsForEachWorker * context_.builders.size(),
                                static_cast<size_t>(ceil_div(std::ssize(waiting), pool_.devices_left())));
    std::deque<Job*> batch(waiting.begin(), waiting.begin() + count);
    waiting.erase(waiting.begin(), waiting.begin() + count);
    const AtExit returns_the_rest([&] { waiting.insert(waiting.begin(), batch.begin(), batch.end()); });

    std::vector<TaskSearch*> searches;
    for (const Job* job : batch) searches.push_back(job->search.get());
    TaskSearch::prepare(searches, context_);
    for (; !batch.empty() && pool_.has_time() && !device.is_gone; batch.pop_front()) {
      attempt(*batch.front(), "timing the default of",
              [&] { batch.front()->search->start(device.measurer); });
    }
  }

  void finish_one(PooledDevice& device, std::deque<Job*>& waiting) {
    Job& job = *waiting.front();
    waiting.pop_front();
    if (!job.needs_final() || seconds_left() < job.final_seconds() / 2) return;
    try {
      attempt(job, "timing the finalists of",
              [&] { job.search->run_final(device.measurer, job.final_rounds()); });
    } catch (const DeviceGone&) {
      waiting.push_front(&job);
      throw;
    }
  }

  std::vector<Prospect> prospects() const {
    std::vector<Prospect> all;
    all.reserve(jobs_.size());
    for (const Job& job : jobs_) {
      const SearchState& state = job.state();
      all.push_back({job.state().weight, state.best_ms, job.roofline_ms,
                     state.trials + state.logged_trials + job.rounds_under_way,
                     state.trials_since_gain + job.rounds_under_way * kTrialsInRound, job.seconds_per_trial(),
                     state.is_exhausted || !job.is_open() ||
                         has_levelled_off(state.best_ms, job.roofline_ms, state.trials_since_gain)});
    }
    return all;
  }

  void search(PooledDevice& device) {
    const auto trials_left = [&] {
      return options_.limits.trials.value_or(INT64_MAX) - trials_done() - trials_planned_;
    };
    const auto has_time_to_search = [&] {
      return pool_.has_time() && seconds_left_to_search() > 0 && !device.is_gone;
    };
    const auto goes_on = [&] {
      if (has_time_to_search()) pool_.let_cool(device, options_.limits.seconds_taken());
      return has_time_to_search();
    };
    while (trials_left() > 0 && has_time_to_search()) {
      const std::vector<Prospect> all = prospects();
      const std::optional<size_t> chosen = most_promising(all);
      if (!chosen) return;
      Job& job = jobs_[*chosen];

      // A first visit is short, so that a small budget reaches every task.
      const int64_t untried = std::ranges::count_if(
          all, [](const Prospect& each) { return each.trials == 0 && !each.is_exhausted; });
      const auto workers = static_cast<int64_t>(context_.builders.size());
      const double affordable =
          std::min(static_cast<double>(trials_left()), seconds_left_to_search() / job.seconds_per_trial());
      const auto wanted = static_cast<double>(untried > 0 ? workers : round_up(kTrialsInRound, workers));
      const auto count = static_cast<size_t>(
          std::clamp(affordable / static_cast<double>(std::max<int64_t>(untried, 1)), 1.0, wanted));

      const Clock::time_point began = Clock::now();
      if (options_.ranker == Ranker::Model) context_.model.refresh();
      ++job.rounds_under_way;
      trials_planned_ += static_cast<int64_t>(count);
      const AtExit ends_round([&] {
        --job.rounds_under_way;
        trials_planned_ -= static_cast<int64_t>(count);
      });
      attempt(job, "searching", [&] { job.search->run_round(device.measurer, count, goes_on); });
      job.search_seconds += seconds_since(began);
      job.final_round_seconds = job.search->final_round_ms() / 1e3;
    }
  }

  TuneReport report() const {
    TuneReport result{.setting = context_.setting,
                      .trials = trials_done(),
                      .seconds = options_.limits.seconds_taken(),
                      .was_interrupted = options_.limits.is_interrupted(),
                      .rested_seconds = pool_.rested_seconds(),
                      .lost_devices = pool_.losses(),
                      .has_no_device = pool_.devices_left() == 0};
    for (const Job& job : jobs_) result.failures += job.state().failures;
    for (const auto& [entry, position] : entries_) {
      const Job& job = jobs_[position];
      result.tasks.push_back(
          {entry.index, entry.name, entry.weight, job.state(), job.roofline_ms, job.problem, entry.label});
    }
    return result;
  }

  const TuneOptions& options_;
  SearchContext context_;
  DevicePool pool_;
  int64_t trials_planned_ = 0;  // By the rounds under way.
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
