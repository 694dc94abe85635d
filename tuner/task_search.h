#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "tuner/history.h"
#include "tuner/race.h"
#include "tuner/stress.h"
#include "tuner/workshop.h"

namespace hone {

struct SearchState {
  int64_t weight = 0;     // Of all the entries that are this task.
  double default_ms = 0;  // Both from the same rounds; 0 before start().
  double best_ms = 0;
  int64_t logged_trials = 0;  // Of earlier runs.
  int64_t trials = 0;
  int64_t failures = 0;
  int64_t trials_since_gain = 0;
  bool is_exhausted = false;
  std::string warning;           // What could not be verified.
  std::string default_schedule;  // Both have been verified.
  std::string best_schedule;
  // Of the rounds that those times come from; see race.h.
  double noise = 0;
  double least_speed_up = 1;

  bool has_clear_gain() const { return least_speed_up > 1 && noise <= kMostTrustedNoise; }
  // What may be told of the best: its time, or the default's if the gain is within the noise.
  double claimed_ms() const { return has_clear_gain() ? best_ms : default_ms; }
};

// The search for one task, of which several rounds may be under way on different devices. Every trial and
// every change of the best is in the log before the next begins.
class TaskSearch {
 public:
  // `samples` are real inputs to verify on, or none.
  TaskSearch(const Task& task, std::vector<Bytes> samples, const std::string& subject_kind, Workshop& shop);
  TaskSearch(const TaskSearch&) = delete;
  TaskSearch& operator=(const TaskSearch&) = delete;

  const Task& task() const { return space_.task(); }
  const SearchState& state() const { return state_; }
  void add_weight(int64_t weight) { state_.weight += weight; }

  // Finds and builds what start() needs, for several searches at once so that every core has work.
  static void prepare(std::span<TaskSearch* const> searches, Workshop& shop);

  // Takes the reference, recalls the log's trials, and times the default against the log's best. Throws
  // Untunable.
  void start(Testbed& testbed);

  // Builds up to `count` candidates, then tries them one by one for as long as `goes_on` says so.
  void run_round(Testbed& testbed, size_t count, const std::function<bool()>& goes_on);

  // About how long one round of the final takes.
  double final_round_ms() const;

  // Times the leaders and the default again, together, and logs the winner.
  void run_final(Testbed& testbed, int rounds);

 private:
  struct Contender {
    ScheduledTask scheduled;
    Kernel kernel;
  };

  BuildJob job_for(const ScheduledTask& scheduled) const;
  std::vector<Kernel> build(const std::vector<ScheduledTask>& schedules);
  bool passes(Testbed& testbed, const Contender& contender);
  Verdict verify(Testbed& testbed, const Kernel& kernel, OnLoss on_loss = OnLoss::Repeat);
  Verdict verify_winner(Testbed& testbed, const Kernel& kernel);
  Verdict stress(Testbed& testbed, const Kernel& kernel);
  void note_weak_evidence();
  void tidy(Testbed& testbed);
  void add_logged_winners();
  void recall();
  void try_out(Testbed& testbed, const Proposal& proposal, const Kernel& kernel);
  void record(Trial trial);
  std::vector<ScheduledTask> leaders(size_t count) const;
  void hold_final(Testbed& testbed, std::vector<Contender> entrants, int rounds);
  void log_final(const std::vector<Contender>& entrants, const RoundTimes& times);

  Workshop& shop_;
  Space space_;
  Subject subject_;
  Specimen specimen_;
  StressTests stress_tests_;
  std::vector<Contender> opening_;  // The plain kernel, the default, and other logged winners.
  Contender default_;
  Contender incumbent_;
  std::vector<Measured> measured_;
  std::set<Schedule> tried_;
  std::set<Hash> code_tried_;
  int round_ = 0;
  int rounds_without_news_ = 0;
  SearchState state_;
};

}  // namespace hone
