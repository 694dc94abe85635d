// Learns what the prior misses, from the trials of all tasks on one device.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "cost_model/features.h"
#include "cost_model/trees.h"

namespace hone {

// Trees correct each nest's cycles by a factor, and a candidate's time is the sum over its nests. They are
// fitted to the order of pairs of one task's candidates. So no unit matters, all tasks can train one model,
// and with no trees the ranking is the prior's.
class LearnedModel {
 public:
  // What it learns adds to `start`.
  explicit LearnedModel(Trees start = {}) : start_(std::move(start)) {}

  // `time` may be in any unit that is the same within a task, and must be positive. Predictions change only
  // at a later refresh().
  void observe(const std::string& task_key, Features features, double time);

  // Trains anew if enough has been observed since the last time to be worth it.
  void refresh();

  // The logarithm of each candidate's time, up to a constant for its task.
  std::vector<double> predict(std::span<const Features> candidates) const;

  const Trees& learned() const { return learned_; }

 private:
  struct Sample {
    Features features;
    double log_time;
  };

  void train();

  Trees start_;
  Trees learned_;
  std::map<std::string, std::vector<Sample>> samples_;
  int64_t observed_ = 0;
  int64_t observed_when_trained_ = 0;
};

// Those that tools/train-cost-model made for the target's architecture; none if it has not been run for that.
Trees shipped_trees(const Target& target);

}  // namespace hone
