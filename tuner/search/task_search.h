#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "requests/tuning.h"
#include "tuner/measure/paired_timing.h"
#include "tuner/search/context.h"
#include "tuner/search/history.h"
#include "tuner/verify/stress.h"

namespace hone {

// The search for one task, of which several rounds may be under way on different devices. Every trial and
// every change of the best is in the log before the next begins.
class TaskSearch {
 public:
  // `samples` are real inputs to verify on, or none.
  TaskSearch(const Task& task, std::vector<Bytes> samples, SubjectKind subject_kind, SearchContext& context);
  TaskSearch(const TaskSearch&) = delete;
  TaskSearch& operator=(const TaskSearch&) = delete;

  const Task& task() const { return space_.task(); }
  const SearchState& state() const { return state_; }
  void add_weight(int64_t weight) { state_.weight += weight; }

  // Finds and builds what start() needs, for several searches at once so that every core has work.
  static void prepare(std::span<TaskSearch* const> searches, SearchContext& context);

  // Takes the reference, recalls the log's trials, and times the default against the log's best. Throws
  // Untunable.
  void start(Measurer& measurer);

  // Builds up to `count` candidates, then tries them one by one for as long as `goes_on` says so.
  void run_round(Measurer& measurer, size_t count, const std::function<bool()>& goes_on);

  // About how long one round of the final takes.
  double final_round_ms() const;

  // Times the leaders and the default again, together, and logs the winner.
  void run_final(Measurer& measurer, int rounds);

 private:
  struct Candidate {
    ScheduledTask scheduled;
    Kernel kernel;
  };

  BuildJob job_for(const ScheduledTask& scheduled) const;
  std::vector<Kernel> build(const std::vector<ScheduledTask>& schedules);
  bool passes(Measurer& measurer, const Candidate& candidate);
  Verdict verify(Measurer& measurer, const Kernel& kernel, OnLoss on_loss = OnLoss::Repeat);
  Verdict verify_winner(Measurer& measurer, const Kernel& kernel);
  Verdict stress(Measurer& measurer, const Kernel& kernel);
  void note_weak_evidence();
  void tidy(Measurer& measurer);
  void add_logged_winners();
  void recall();
  void try_out(Measurer& measurer, const Proposal& proposal, const Kernel& kernel);
  void record(Trial trial);
  std::vector<ScheduledTask> leaders(size_t count) const;
  void hold_final(Measurer& measurer, std::vector<Candidate> entrants, int rounds);
  void log_final(const std::vector<Candidate>& entrants, const RoundTimes& times);

  SearchContext& context_;
  Space space_;
  Subject subject_;
  TestCase test_case_;
  StressTests stress_tests_;
  std::vector<Candidate> opening_;  // The plain kernel, the default, and other logged winners.
  Candidate default_;
  Candidate incumbent_;
  std::vector<Measured> measured_;
  std::set<Schedule> tried_;
  std::set<Hash> code_tried_;
  int round_ = 0;
  size_t repeats_ = 0;  // Candidates in a row whose code had been timed already.
  SearchState state_;
};

}  // namespace hone
