// What a report says of each setting in a log, drawn from all of its trials.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "requests/npu.h"

namespace hone {

struct Point {
  double x = 0;
  double y = 0;
  std::string label;  // Shown when it is pointed at.
};

struct SubjectDigest {
  Subject subject;
  std::optional<Task> task;  // If it is one, and its text parses.
  std::optional<FinalRound> best;
  int64_t trials = 0;
  double roofline_ms = 0;
  std::vector<EthosPoint> front;  // Of time against SRAM, where its record has one.

  // Groups and whole models would count their tasks a second time.
  bool adds_to_total() const {
    return best && (subject.kind == SubjectKind::Task || subject.kind == SubjectKind::File);
  }
  double weighted_ms() const { return best ? static_cast<double>(best->weight) * best->winner_ms : 0; }
  // Where the default did not work, the best stands in.
  double weighted_default_ms() const {
    return best && best->default_ms > 0 ? static_cast<double>(best->weight) * best->default_ms
                                        : weighted_ms();
  }
};

struct FailureDigest {
  int64_t count = 0;
  std::string example;
};

struct Digest {
  Setting setting;
  std::vector<SubjectDigest> subjects;  // The dearest first.
  int64_t trials = 0;
  double default_ms = 0;
  double best_ms = 0;
  double tuning_seconds = 0;       // The runs, laid end to end.
  std::vector<Point> progress;     // Seconds of tuning, and the weighted time in ms.
  std::vector<Point> predictions;  // Predicted and measured, as shares of the default's time.
  double rank_correlation = 0;     // Of those.
  std::map<Status, FailureDigest> failures;
};

std::vector<Digest> digests_of(const std::string& log);

}  // namespace hone
