#include "tuner/task_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/kernel.h"
#include "cost_model/statistics.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "tuner/parallel.h"

namespace hone {
namespace {

constexpr size_t kParents = 8;
constexpr size_t kFinalists = 4;
constexpr double kFinalistWithin = 1.1;
constexpr int kOpeningRounds = 5;
constexpr int kRoundsToCallExhausted = 3;
constexpr int64_t kMostTrialsRecalled = 2000;
// A candidate whose checked run was this much slower is not worth timing again.
constexpr double kHopelessRatio = 4;
constexpr double kHopelessLeastMs = 10;
constexpr double kGainWorthNoting = 0.98;

std::string text_of(const ScheduledTask& scheduled) {
  return to_text(scheduled.schedule());
}

std::vector<Kernel> build_in(Workshop& shop, const std::vector<BuildJob>& jobs) {
  std::vector<Kernel> kernels;
  for (Built& built : shop.builders.build_all(jobs, shop.build_timeout))
    kernels.push_back(std::make_shared<const Built>(std::move(built)));
  return kernels;
}

}  // namespace

TaskSearch::TaskSearch(const Task& task, Workshop& shop)
    : shop_(shop),
      space_(make_space(task, shop.setting)),
      subject_{task_key(task), task.name, canonical_text(task)} {}

BuildJob TaskSearch::job_for(const ScheduledTask& scheduled) const {
  return {subject_.text, text_of(scheduled), shop_.setting.target};
}

std::vector<Kernel> TaskSearch::build(const std::vector<ScheduledTask>& schedules) {
  std::vector<BuildJob> jobs;
  for (const ScheduledTask& scheduled : schedules) jobs.push_back(job_for(scheduled));
  return build_in(shop_, jobs);
}

Verdict TaskSearch::verify(const Kernel& kernel) {
  if (!kernel->error.empty())
    return {kernel->timed_out ? Status::BuildTimedOut : Status::BuildFailed, kernel->error};
  return shop_.testbed.check(specimen_, kernel);
}

void TaskSearch::recall() {
  const std::vector<Trial> trials = shop_.log.trials(subject_.key, shop_.setting, kMostTrialsRecalled);
  state_.logged_trials = std::ssize(trials);
  for (const Trial& trial : trials) {
    const auto scheduled =
        trial.generator == kGeneratorVersion ? revive(space_, trial.configuration) : std::nullopt;
    if (scheduled) tried_.insert(scheduled->schedule());
  }
  measured_ = measured_among(space_, trials);
  for (const Measured& each : measured_)
    shop_.model.observe(subject_.key, features_of(each.scheduled, space_.target()), each.relative_time);
}

void TaskSearch::prepare(std::span<TaskSearch* const> searches, Workshop& shop) {
  for_each_in_parallel(searches.size(), [&](size_t k, size_t /*worker*/) {
    Space& space = searches[k]->space_;
    searches[k]->opening_ = {{space.plain_schedule()}, {shop.cache.default_schedule(space)}};
  });
  std::vector<BuildJob> jobs;
  for (TaskSearch* search : searches) {
    const std::optional<FinalRound> best = shop.log.best(search->subject_.key, shop.setting);
    const std::optional<ScheduledTask> logged = best ? revive(search->space_, best->winner) : std::nullopt;
    if (logged && logged->schedule() != search->opening_[1].scheduled.schedule())
      search->opening_.push_back({*logged});
    for (const Contender& each : search->opening_) jobs.push_back(search->job_for(each.scheduled));
  }
  const std::vector<Kernel> kernels = build_in(shop, jobs);
  auto next = kernels.begin();
  for (TaskSearch* search : searches) {
    for (Contender& each : search->opening_) each.kernel = *next++;
  }
}

void TaskSearch::start() {
  const Contender& plain = opening_.at(0);
  if (!plain.kernel->error.empty()) throw Untunable("building the plain kernel", plain.kernel->error);
  specimen_ = {&task(), plain.kernel};
  shop_.testbed.establish(specimen_);
  recall();

  // If the default fails, the log must lead `compile` away from it, so the plain kernel takes its place.
  const Verdict verdict = verify(opening_[1].kernel);
  if (verdict.status != Status::Ok)
    record({.configuration = text_of(opening_[1].scheduled),
            .status = verdict.status,
            .message = verdict.message});
  default_ = verdict.status == Status::Ok ? opening_[1] : plain;
  incumbent_ =
      opening_.size() > 2 && verify(opening_[2].kernel).status == Status::Ok ? opening_[2] : default_;
  for (const Contender& each : std::span(opening_).subspan(1)) {
    tried_.insert(each.scheduled.schedule());
    code_tried_.insert(hash_of(each.kernel->code));
  }
  shop_.model.observe(subject_.key, features_of(default_.scheduled, space_.target()), 1);
  hold_final({}, kOpeningRounds);
}

std::vector<ScheduledTask> TaskSearch::leaders(size_t count) const {
  std::vector<const Measured*> ranked;
  ranked.reserve(measured_.size());
  for (const Measured& each : measured_) ranked.push_back(&each);
  std::ranges::stable_sort(ranked, {}, &Measured::relative_time);
  std::vector<ScheduledTask> best{incumbent_.scheduled};
  std::set<Schedule> taken{incumbent_.scheduled.schedule()};
  for (auto next = ranked.begin(); next != ranked.end() && best.size() < count; ++next) {
    if ((*next)->relative_time > kFinalistWithin * state_.best_ms / state_.default_ms) break;
    if (taken.insert((*next)->scheduled.schedule()).second) best.push_back((*next)->scheduled);
  }
  return best;
}

void TaskSearch::run_round(size_t count, const std::function<bool()>& goes_on) {
  ++round_;
  const std::vector<Proposal> proposals =
      propose(space_, shop_.ranker, shop_.model, leaders(kParents), tried_, count, shop_.rng);
  std::vector<ScheduledTask> schedules;
  schedules.reserve(proposals.size());
  for (const Proposal& proposal : proposals) schedules.push_back(proposal.scheduled);
  const std::vector<Kernel> kernels = build(schedules);

  const int64_t trials_before = state_.trials;
  for (size_t k = 0; k < proposals.size() && goes_on(); ++k) {
    tried_.insert(schedules[k].schedule());
    // Another spelling of code that was timed is no trial. A task whose every schedule is that still gets
    // one.
    const bool is_repeat = kernels[k]->error.empty() && !code_tried_.insert(hash_of(kernels[k]->code)).second;
    if (is_repeat && state_.trials + state_.logged_trials > 0) continue;
    try_out(proposals[k], kernels[k]);
    shop_.testbed.keep_only(specimen_, incumbent_.kernel);
  }
  rounds_without_news_ = state_.trials > trials_before ? 0 : rounds_without_news_ + 1;
  state_.is_exhausted = rounds_without_news_ >= kRoundsToCallExhausted;
}

void TaskSearch::try_out(const Proposal& proposal, const Kernel& kernel) {
  const double incumbent_time = state_.best_ms / state_.default_ms;
  const double incumbent_prediction =
      shop_.model.predict(std::array{features_of(incumbent_.scheduled, space_.target())})[0];
  const Verdict verdict = verify(kernel);
  Trial trial{.configuration = text_of(proposal.scheduled),
              .status = verdict.status,
              .message = verdict.message,
              .predicted_relative_time =
                  incumbent_time * std::exp(proposal.predicted_log_time - incumbent_prediction)};
  Challenge outcome{{{state_.best_ms}, {verdict.ms}}};
  if (trial.status == Status::Ok &&
      verdict.ms < std::max(kHopelessRatio * state_.best_ms, kHopelessLeastMs)) {
    try {
      outcome = challenge(
          [&](int rounds) { return shop_.testbed.time(specimen_, {incumbent_.kernel, kernel}, rounds); });
      trial.incumbent_samples_ms = outcome.times[0];
    } catch (const ChildLost& lost) {
      trial.status = lost.timed_out() ? Status::TimedOut : Status::Crashed;
      trial.message = lost.what();
    }
  }
  if (trial.status != Status::Ok) {
    record(std::move(trial));
    return;
  }

  const double ratio = ratio_to_incumbent(outcome.times, 1);
  trial.samples_ms = outcome.times[1];
  trial.relative_time = incumbent_time * ratio;
  measured_.push_back({proposal.scheduled, trial.relative_time});
  shop_.model.observe(subject_.key, proposal.features, trial.relative_time);
  record(std::move(trial));
  if (!outcome.wins) return;
  const std::vector<Contender> entrants{incumbent_, {proposal.scheduled, kernel}};
  incumbent_ = entrants[1];
  state_.best_ms *= std::min(ratio, 1.0);
  if (ratio < kGainWorthNoting) state_.trials_since_gain = 0;
  log_final(entrants, outcome.times);
}

void TaskSearch::record(Trial trial) {
  trial.round = round_;
  trial.generator = kGeneratorVersion;
  shop_.log.add_trial(subject_, shop_.setting, trial);
  ++state_.trials;
  ++state_.trials_since_gain;
  state_.failures += trial.status == Status::Ok ? 0 : 1;
}

double TaskSearch::final_round_ms() const {
  const auto sample_ms = [](double ms) { return ms < kLeastSampleMs ? kLeastSampleMs + ms : ms; };
  return static_cast<double>(leaders(kFinalists + 1).size()) * sample_ms(state_.best_ms) +
         sample_ms(state_.default_ms);
}

void TaskSearch::run_final(int rounds) {
  std::vector<ScheduledTask> schedules = leaders(kFinalists + 1);
  schedules.erase(schedules.begin());
  const std::vector<Kernel> kernels = build(schedules);
  std::vector<Contender> finalists;
  for (size_t k = 0; k < schedules.size(); ++k) {
    if (verify(kernels[k]).status == Status::Ok) finalists.push_back({schedules[k], kernels[k]});
  }
  hold_final(std::move(finalists), rounds);
}

// The default always takes part, so that the best record is never one that lost to it.
void TaskSearch::hold_final(std::vector<Contender> entrants, int rounds) {
  entrants.insert(entrants.begin(), incumbent_);
  if (incumbent_.kernel != default_.kernel) entrants.push_back(default_);
  std::vector<Kernel> kernels;
  kernels.reserve(entrants.size());
  for (const Contender& entrant : entrants) kernels.push_back(entrant.kernel);
  RoundTimes times;
  try {
    times = shop_.testbed.time(specimen_, kernels, rounds);
  } catch (const ChildLost& lost) {
    throw Untunable("timing verified kernels", lost.what());
  }
  const size_t winner = fastest_of(times);
  const size_t standard = std::ranges::find(kernels, default_.kernel) - kernels.begin();
  incumbent_ = entrants[winner];
  state_.best_ms = median(times[0]) * ratio_to_incumbent(times, winner);
  state_.default_ms = median(times[0]) * ratio_to_incumbent(times, standard);
  log_final(entrants, times);
  shop_.testbed.keep_only(specimen_, incumbent_.kernel);
}

void TaskSearch::log_final(const std::vector<Contender>& entrants, const RoundTimes& times) {
  FinalRound round{text_of(incumbent_.scheduled), state_.best_ms, state_.default_ms, kGeneratorVersion};
  for (size_t k = 0; k < entrants.size(); ++k)
    round.entrants.push_back({text_of(entrants[k].scheduled), times[k]});
  shop_.log.add_final_round(subject_, shop_.setting, round);
  shop_.cache.keep_object(job_for(incumbent_.scheduled), incumbent_.kernel->object);
}

}  // namespace hone
