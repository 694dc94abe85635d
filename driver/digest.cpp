#include "driver/digest.h"

#include <algorithm>
#include <cmath>

#include "backends/ethos/records.h"
#include "cost_model/statistics.h"
#include "ir/text/task_parser.h"
#include "support/error.h"
#include "tuner/lookup/log_file.h"
#include "tuner/measure/roofline.h"

namespace hone {
namespace {

// Leaves out the pauses between runs.
class TuningClock {
 public:
  void see(const Stamp& stamp) {
    Run& run = runs_.try_emplace(stamp.run, Run{stamp.unix_ms, stamp.unix_ms}).first->second;
    run = {std::min(run.first_ms, stamp.unix_ms), std::max(run.last_ms, stamp.unix_ms)};
  }

  // Call it after the last see(). Gives the seconds in all.
  double lay_end_to_end() {
    std::multimap<int64_t, Run*> by_start;
    for (auto& [name, run] : runs_) by_start.emplace(run.first_ms, &run);
    double seconds = 0;
    for (const auto& [start, run] : by_start) {
      run->offset_seconds = seconds;
      seconds += static_cast<double>(run->last_ms - start) / 1e3;
    }
    return seconds;
  }

  double seconds_at(const Stamp& stamp) const {
    const Run& run = runs_.at(stamp.run);
    return run.offset_seconds + static_cast<double>(stamp.unix_ms - run.first_ms) / 1e3;
  }

 private:
  struct Run {
    int64_t first_ms;
    int64_t last_ms;
    double offset_seconds = 0;
  };
  std::map<std::string, Run> runs_;
};

struct Change {
  Stamp stamp;
  double ms;
};

// Only ratios carry over from one round to another, so all are put on the scale of the latest default.
void add_changes(const SubjectDigest& digest, const std::vector<FinalRound>& rounds,
                 std::vector<Change>& changes) {
  double before = 1;
  for (const FinalRound& round : rounds) {
    // What came after the best record was merged from a log that had not got as far.
    if (digest.best && round.stamp.unix_ms > digest.best->stamp.unix_ms) break;
    const double share = round.default_ms > 0 ? round.winner_ms / round.default_ms : 1;
    changes.push_back({round.stamp, (share - before) * digest.weighted_default_ms()});
    before = share;
  }
}

std::vector<Point> progress_of(const Digest& digest, const std::vector<Change>& changes,
                               const TuningClock& clock) {
  constexpr double kMostSteps = 500;
  std::map<double, double> by_seconds;
  const double step = std::max(digest.tuning_seconds, 1e-3) / kMostSteps;
  for (const Change& change : changes)
    by_seconds[std::floor(clock.seconds_at(change.stamp) / step) * step] += change.ms;
  std::vector<Point> progress{{0, digest.default_ms}};
  for (const auto& [seconds, ms] : by_seconds)
    progress.insert(progress.end(), {{seconds, progress.back().y}, {seconds, progress.back().y + ms}});
  progress.push_back({digest.tuning_seconds, progress.back().y});
  return progress;
}

std::optional<Task> task_of(const Subject& subject) {
  try {
    return subject.kind == SubjectKind::Task || subject.kind == SubjectKind::Group
               ? std::optional(parse_task(subject.text))
               : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // A later Hone's task language.
  }
}

void add_trial(const Subject& subject, const Trial& trial, Digest& digest) {
  if (trial.status != Status::Ok) {
    FailureDigest& failure = digest.failures[trial.status];
    if (failure.count++ == 0) failure.example = subject.name + ": " + trial.message;
  } else if (trial.relative_time > 0 && trial.predicted_relative_time > 0) {
    digest.predictions.push_back({trial.predicted_relative_time, trial.relative_time});
  }
}

double correlation_of(const std::vector<Point>& points) {
  std::vector<double> predicted;
  std::vector<double> measured;
  for (const Point& point : points) {
    predicted.push_back(point.x);
    measured.push_back(point.y);
  }
  return points.empty() ? 0 : rank_correlation(predicted, measured).value_or(0);
}

Digest digest_of(const Log& log, const Setting& setting) {
  Digest digest{setting};
  TuningClock clock;
  std::vector<Change> changes;
  for (const Subject& subject : log.tried_subjects(setting)) {
    const std::vector<FinalRound> rounds = log.final_rounds(subject.key, setting);
    SubjectDigest& own = digest.subjects.emplace_back(SubjectDigest{subject, task_of(subject)});
    own.best = log.best(subject.key, setting);
    if (own.best) own.front = front_in(*own.best);
    if (own.task) own.roofline_ms = roofline_ms(*own.task, setting);
    for (const FinalRound& round : rounds) clock.see(round.stamp);
    for (const Trial& trial : log.trials(subject.key, setting)) {
      clock.see(trial.stamp);
      add_trial(subject, trial, digest);
      ++own.trials;
    }
    digest.trials += own.trials;
    if (!own.adds_to_total()) continue;
    digest.best_ms += own.weighted_ms();
    digest.default_ms += own.weighted_default_ms();
    add_changes(own, rounds, changes);
  }
  digest.rank_correlation = correlation_of(digest.predictions);
  digest.tuning_seconds = clock.lay_end_to_end();
  if (!changes.empty()) digest.progress = progress_of(digest, changes, clock);
  std::ranges::stable_sort(digest.subjects, std::greater(), [](const SubjectDigest& each) {
    return std::pair(each.adds_to_total(), each.weighted_ms());
  });
  return digest;
}

}  // namespace

std::vector<Digest> digests_of(const std::string& log) {
  const Log opened = read_log(log);
  std::vector<Digest> digests;
  for (const Setting& setting : opened.settings()) digests.push_back(digest_of(opened, setting));
  return digests;
}

}  // namespace hone
