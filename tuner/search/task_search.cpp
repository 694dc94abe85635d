#include "tuner/search/task_search.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "cost_model/statistics.h"
#include "ir/text/printer.h"
#include "support/error.h"
#include "support/parallel.h"

namespace hone {
namespace {

constexpr size_t kParents = 8;
constexpr size_t kFinalists = 4;
constexpr double kFinalistWithin = 1.1;
constexpr int kOpeningRounds = 5;
constexpr int kRetimingRounds = 15;
constexpr size_t kRepeatsToCallExhausted = 24;
constexpr int64_t kMostTrialsRecalled = 2000;
// A candidate whose checked run was this much slower is not worth timing again.
constexpr double kHopelessRatio = 4;
constexpr double kHopelessLeastMs = 10;
constexpr double kGainWorthNoting = 0.98;

std::string text_of(const ScheduledTask& scheduled) {
  return to_text(scheduled.schedule());
}

}  // namespace

TaskSearch::TaskSearch(const Task& task, std::vector<Bytes> samples, SubjectKind subject_kind,
                       SearchContext& context)
    : context_(context),
      space_(make_space(task, context.setting)),
      subject_{task_key(task), task.name, canonical_text(task), subject_kind},
      test_case_{.task = &space_.task(), .samples = std::move(samples)} {}

BuildJob TaskSearch::job_for(const ScheduledTask& scheduled) const {
  return {subject_.text, text_of(scheduled), context_.setting.target};
}

std::vector<Kernel> TaskSearch::build(const std::vector<ScheduledTask>& schedules) {
  std::vector<BuildJob> jobs;
  for (const ScheduledTask& scheduled : schedules) jobs.push_back(job_for(scheduled));
  return context_.build(jobs);
}

Verdict TaskSearch::verify(Measurer& measurer, const Kernel& kernel, OnLoss on_loss) {
  if (!kernel->error.empty())
    return {kernel->timed_out ? Status::BuildTimedOut : Status::BuildFailed, kernel->error};
  return context_.waiting([&] { return measurer.check(test_case_, kernel, on_loss); });
}

Verdict TaskSearch::stress(Measurer& measurer, const Kernel& kernel) {
  const auto fault_of = [&](const Kernel& each) {
    StressTests tests = stress_tests_;  // Another device may be at them too.
    std::string fault = context_.waiting([&] { return tests.fault_of(each, measurer); });
    if (state_.warning.empty()) stress_tests_ = std::move(tests);  // With what the evaluator added.
    return fault;
  };
  const std::string fault = fault_of(kernel);
  if (fault.empty()) return {};
  if (fault_of(test_case_.plain).empty()) return {Status::WrongOutput, fault};
  // No schedule is to blame.
  state_.warning = fmt::format("{}; check the model on real inputs with `hone validate --inputs`", fault);
  stress_tests_ = {};
  return {};
}

Verdict TaskSearch::verify_winner(Measurer& measurer, const Kernel& kernel) {
  const Verdict verdict = verify(measurer, kernel);
  return verdict.status == Status::Ok ? stress(measurer, kernel) : verdict;
}

// Such inputs would let a wrong candidate pass, so there is no search.
void TaskSearch::note_weak_evidence() {
  state_.is_exhausted = true;
  if (test_case_.is_constant) return;
  state_.warning = fmt::format(
      "its result is {} on all inputs tried, so it keeps its default schedule; to search it, give real "
      "inputs with --inputs",
      test_case_.evidence == Evidence::NotFinite ? "not finite" : "mostly saturated");
}

void TaskSearch::tidy(Measurer& measurer) {
  context_.waiting([&, kept = incumbent_.kernel] { measurer.keep_only(test_case_, kept); });
}

void TaskSearch::recall() {
  const std::vector<Trial> trials = context_.log.trials(subject_.key, context_.setting, kMostTrialsRecalled);
  state_.logged_trials = std::ssize(trials);
  for (const Trial& trial : trials) {
    const auto scheduled = trial.generator == generator_of(context_.setting.target)
                               ? logged_schedule(space_, trial.configuration)
                               : std::nullopt;
    if (scheduled) tried_.insert(scheduled->schedule());
    if (scheduled && trial.status == Status::WrongOutput) space_.note_wrong_output(*scheduled->program);
  }
  measured_ = measured_among(space_, trials);
  for (const Measured& each : measured_)
    context_.model.observe(subject_.key, features_of(each.scheduled, space_.target()), each.relative_time);
}

void TaskSearch::add_logged_winners() {
  std::set<Schedule> taken{opening_[1].scheduled.schedule()};
  const auto enter = [&](const FinalRound& round) {
    const std::optional<ScheduledTask> logged =
        taken.size() <= kParents ? logged_schedule(space_, round.winner) : std::nullopt;
    if (logged && taken.insert(logged->schedule()).second) opening_.push_back({*logged});
  };
  if (const std::optional<FinalRound> best = context_.log.best(subject_.key, context_.setting)) enter(*best);
  // After a merge, the winners of different runs may never have met.
  for (const Setting& source : context_.seed_settings) {
    const std::vector<FinalRound> rounds = context_.log.final_rounds(subject_.key, source);
    std::set<std::string> runs;
    for (const FinalRound& round : std::views::reverse(rounds)) {
      if (runs.insert(round.stamp.run).second) enter(round);
    }
  }
}

bool TaskSearch::passes(Measurer& measurer, const Candidate& candidate) {
  const Verdict verdict = verify_winner(measurer, candidate.kernel);
  if (verdict.status != Status::Ok)
    record({.configuration = text_of(candidate.scheduled),
            .status = verdict.status,
            .message = verdict.message});
  return verdict.status == Status::Ok;
}

void TaskSearch::prepare(std::span<TaskSearch* const> searches, SearchContext& context) {
  for_each_in_parallel(searches.size(), [&](size_t k, size_t /*worker*/) {
    Space& space = searches[k]->space_;
    searches[k]->opening_ = {{space.plain_schedule()}, {context.cache.default_schedule(space)}};
  });
  std::vector<BuildJob> jobs;
  for (TaskSearch* search : searches) {
    search->add_logged_winners();
    for (const Candidate& each : search->opening_) jobs.push_back(search->job_for(each.scheduled));
  }
  const std::vector<Kernel> kernels = context.build(jobs);
  auto next = kernels.begin();
  for (TaskSearch* search : searches) {
    for (Candidate& each : search->opening_) each.kernel = *next++;
  }
}

void TaskSearch::start(Measurer& measurer) {
  const Candidate& plain = opening_.at(0);
  if (!plain.kernel->error.empty()) throw Untunable("building the plain kernel", plain.kernel->error);
  test_case_.plain = plain.kernel;
  const std::unique_lock device = context_.occupy(measurer.device().boot);
  context_.waiting([&] {
    measurer.establish(test_case_);
    stress_tests_ = StressTests(task(), measurer.cutoff());
  });
  if (test_case_.evidence < Evidence::SomeNans) note_weak_evidence();
  recall();

  // If the default fails, the log must lead `compile` away from it, so the plain kernel takes its place.
  default_ = passes(measurer, opening_[1]) ? opening_[1] : plain;
  state_.default_schedule = text_of(default_.scheduled);
  std::vector<Candidate> logged;
  std::ranges::copy_if(std::span(opening_).subspan(2), std::back_inserter(logged),
                       [&](const Candidate& each) { return passes(measurer, each); });
  incumbent_ = logged.empty() ? default_ : logged[0];
  if (!logged.empty()) logged.erase(logged.begin());
  for (const Candidate& each : std::span(opening_).subspan(1)) {
    tried_.insert(each.scheduled.schedule());
    code_tried_.insert(hash_of(each.kernel->code));
  }
  context_.model.observe(subject_.key, features_of(default_.scheduled, space_.target()), 1);
  hold_final(measurer, std::move(logged), context_.seed_settings.empty() ? kOpeningRounds : kRetimingRounds);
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

void TaskSearch::run_round(Measurer& measurer, size_t count, const std::function<bool()>& goes_on) {
  ++round_;
  const std::vector<Proposal> proposals =
      propose(space_, context_.ranker, context_.model, leaders(kParents),
              context_.warm_starts.for_task(subject_.key, space_), tried_, count, context_.rng);
  std::vector<ScheduledTask> schedules;
  schedules.reserve(proposals.size());
  for (const Proposal& proposal : proposals) {
    schedules.push_back(proposal.scheduled);
    tried_.insert(proposal.scheduled.schedule());
  }
  const std::vector<Kernel> kernels = build(schedules);

  const std::unique_lock device = context_.occupy(measurer.device().boot);
  const int64_t trials_before = state_.trials;
  for (size_t k = 0; k < proposals.size() && goes_on(); ++k) {
    // Another spelling of code that was timed is no trial. A task whose every schedule is that still gets
    // one.
    const bool is_repeat = kernels[k]->error.empty() && !code_tried_.insert(hash_of(kernels[k]->code)).second;
    if (is_repeat && state_.trials + state_.logged_trials > 0) continue;
    try_out(measurer, proposals[k], kernels[k]);
    tidy(measurer);
  }
  // Counted in candidates, as the last rounds of a budget have only one each.
  repeats_ = state_.trials > trials_before
                 ? 0
                 : repeats_ + (proposals.size() < count ? kRepeatsToCallExhausted / 3 : count);
  state_.is_exhausted = repeats_ >= kRepeatsToCallExhausted;
}

void TaskSearch::try_out(Measurer& measurer, const Proposal& proposal, const Kernel& kernel) {
  // Another device may find a new incumbent meanwhile.
  const Candidate rival = incumbent_;
  const double rival_ms = state_.best_ms;
  const double incumbent_time = state_.best_ms / state_.default_ms;
  const double incumbent_prediction =
      context_.model.predict(std::array{features_of(incumbent_.scheduled, space_.target())})[0];
  const Verdict verdict = verify(measurer, kernel, OnLoss::Blame);
  Trial trial{.configuration = text_of(proposal.scheduled),
              .status = verdict.status,
              .message = verdict.message,
              .predicted_relative_time =
                  incumbent_time * std::exp(proposal.predicted_log_time - incumbent_prediction)};
  Challenge outcome{{{rival_ms}, {verdict.ms}}};
  if (trial.status == Status::Ok && verdict.ms < std::max(kHopelessRatio * rival_ms, kHopelessLeastMs)) {
    try {
      outcome = context_.waiting([&] {
        return challenge([&](int rounds) {
          return measurer.time(test_case_, {rival.kernel, kernel}, rounds, OnLoss::Blame);
        });
      });
      trial.incumbent_samples_ms = outcome.times[0];
    } catch (const ChildLost& lost) {
      trial.status = verdict_on(lost).status;
      trial.message = lost.what();
    }
  }
  if (trial.status == Status::Ok && outcome.wins) {
    const Verdict stressed = stress(measurer, kernel);
    std::tie(trial.status, trial.message) = std::pair(stressed.status, stressed.message);
  }
  if (trial.status == Status::WrongOutput) space_.note_wrong_output(*proposal.scheduled.program);
  if (trial.status != Status::Ok) {
    record(std::move(trial));
    return;
  }

  const double ratio = ratio_to_incumbent(outcome.times, 1);
  trial.samples_ms = outcome.times[1];
  trial.relative_time = incumbent_time * ratio;
  measured_.push_back({proposal.scheduled, trial.relative_time});
  context_.model.observe(subject_.key, proposal.features, trial.relative_time);
  record(std::move(trial));
  if (!outcome.wins || (rival.kernel != incumbent_.kernel && rival_ms * ratio >= state_.best_ms)) return;
  const std::vector<Candidate> entrants{rival, {proposal.scheduled, kernel}};
  incumbent_ = entrants[1];
  state_.best_ms = rival_ms * std::min(ratio, 1.0);
  state_.least_speed_up /= ratio_at_most(outcome.times[1], outcome.times[0]);
  state_.noise = std::max(state_.noise, noise_of(outcome.times));
  if (ratio < kGainWorthNoting) state_.trials_since_gain = 0;
  log_final(entrants, outcome.times);
}

void TaskSearch::record(Trial trial) {
  trial.round = round_;
  trial.generator = generator_of(context_.setting.target);
  context_.log.add_trial(subject_, context_.setting, trial);
  ++state_.trials;
  ++state_.trials_since_gain;
  state_.failures += trial.status == Status::Ok ? 0 : 1;
}

double TaskSearch::final_round_ms() const {
  const auto sample_ms = [](double ms) { return ms < kLeastSampleMs ? kLeastSampleMs + ms : ms; };
  return static_cast<double>(leaders(kFinalists + 1).size()) * sample_ms(state_.best_ms) +
         sample_ms(state_.default_ms);
}

void TaskSearch::run_final(Measurer& measurer, int rounds) {
  std::vector<ScheduledTask> schedules = leaders(kFinalists + 1);
  schedules.erase(schedules.begin());
  const std::vector<Kernel> kernels = build(schedules);
  const std::unique_lock device = context_.occupy(measurer.device().boot);
  std::vector<Candidate> finalists;
  for (size_t k = 0; k < schedules.size(); ++k) {
    if (verify_winner(measurer, kernels[k]).status == Status::Ok)
      finalists.push_back({schedules[k], kernels[k]});
  }
  hold_final(measurer, std::move(finalists), rounds);
}

// The default always takes part, so that the best record is never one that lost to it, beyond the noise.
void TaskSearch::hold_final(Measurer& measurer, std::vector<Candidate> entrants, int rounds) {
  entrants.insert(entrants.begin(), incumbent_);
  if (incumbent_.kernel != default_.kernel) entrants.push_back(default_);
  std::vector<Kernel> kernels;
  kernels.reserve(entrants.size());
  for (const Candidate& entrant : entrants) kernels.push_back(entrant.kernel);
  RoundTimes times;
  try {
    times = context_.waiting([&] { return measurer.time(test_case_, kernels, rounds, OnLoss::Repeat); });
  } catch (const ChildLost& lost) {
    throw Untunable("timing verified kernels", lost.what());
  }
  state_.noise = noise_of(times);
  // On a busy machine, luck must not undo what a quiet run has found.
  const size_t fastest = fastest_of(times);
  const size_t winner =
      state_.noise <= kMostTrustedNoise || ratio_at_most(times[fastest], times[0]) < 1 ? fastest : 0;
  const size_t standard = std::ranges::find(kernels, default_.kernel) - kernels.begin();
  incumbent_ = entrants[winner];
  state_.best_ms = median(times[0]) * ratio_to_incumbent(times, winner);
  state_.default_ms = std::max(median(times[0]) * ratio_to_incumbent(times, standard), state_.best_ms);
  state_.least_speed_up = 1 / ratio_at_most(times[winner], times[standard]);
  log_final(entrants, times);
  tidy(measurer);
}

void TaskSearch::log_final(const std::vector<Candidate>& entrants, const RoundTimes& times) {
  state_.best_schedule = text_of(incumbent_.scheduled);
  FinalRound round{
      state_.best_schedule, state_.best_ms, state_.default_ms, generator_of(context_.setting.target), {},
      state_.weight};
  for (size_t k = 0; k < entrants.size(); ++k)
    round.entrants.push_back({text_of(entrants[k].scheduled), times[k]});
  context_.log.add_final_round(subject_, context_.setting, round);
  if (incumbent_.kernel != default_.kernel)
    context_.warm_starts.add(subject_.key, space_, incumbent_.scheduled);
  context_.cache.keep_object(job_for(incumbent_.scheduled), incumbent_.kernel->object);
}

}  // namespace hone
