// Gradient-boosted trees that learn what the prior misses, from the trials of all tasks on one device.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cost_model/features.h"

namespace hone {

// The trees predict log(time / prior's cycles), less that quantity's median over the task. Taking the median
// off removes the unit and whatever the prior misses for the task as a whole, so all tasks can train one
// model, and with no trees the ranking is the prior's. Calls into xgboost throw Failure if it fails.
class LearnedModel {
 public:
  // `time` may be in any unit that is the same within a task: only ratios within a task are learned. It must
  // be positive. Predictions change only at a later refresh().
  void observe(const std::string& task_key, Features features, double time);

  // Trains anew if enough has been observed since the last time to be worth it.
  void refresh();

  // The logarithm of each candidate's time, up to a constant for its task. Until trained, this is the prior.
  std::vector<double> predict(std::span<const Features> candidates) const;

  bool is_trained() const { return booster_ != nullptr; }

 private:
  struct Sample {
    Features features;
    double log_time;
  };

  void train();

  std::map<std::string, std::vector<Sample>> samples_;
  int64_t observed_ = 0;
  int64_t observed_when_trained_ = 0;
  std::shared_ptr<void> booster_;
};

}  // namespace hone
