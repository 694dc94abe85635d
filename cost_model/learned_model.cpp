#include "cost_model/learned_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schedules/space/space.h"

namespace hone {
namespace {

constexpr int64_t kLeastSamples = 16;
constexpr size_t kMostSamples = 6000;  // Keeps training to about a second, however long the log.
constexpr size_t kLeastSamplesOfTask = 32;
// Each fit starts from scratch, so the next waits until the samples have grown by this factor.
constexpr double kGrowthBetweenFits = 1.08;
constexpr int kTrees = 60;
// Of two candidates whose times differ by this share, the faster is taken to win about three rounds in four.
constexpr double kScale = 0.2;
constexpr size_t kPartners = 8;  // For each sample, at each tree.

constexpr std::string_view kShippedForX86 =
#include "shipped_x86_64.inc"
    ;

void append(const Features& features, Rows& rows) {
  for (const NestFeatures& nest : features.nests)
    rows.cells.insert(rows.cells.end(), nest.values.begin(), nest.values.end());
  rows.count += features.nests.size();
}

// With the logarithm of a factor for each of its nests.
double corrected_cycles(const Features& features, std::span<const float> corrections) {
  double cycles = features.prior_cycles;
  for (size_t k = 0; k < features.nests.size(); ++k)
    cycles += features.nests[k].prior_cycles * std::expm1(corrections[k]);
  return cycles;
}

std::vector<float> sums_of(std::span<const float> a, std::span<const float> b) {
  std::vector<float> sums(a.size());
  std::ranges::transform(a, b, sums.begin(), std::plus());
  return sums;
}

struct Example {
  const Features* features;
  double log_time;
  double weight;
  size_t first_row;
  size_t first_of_task;
  size_t count_in_task;
};

double chance_of_winning(double lead) {
  return 1 / (1 + std::exp(-lead / kScale));
}

// Of the cross-entropy between the measured and the predicted chance that one of a pair is the faster. Once a
// pair is clearly in the right order, it hardly counts by how much.
Derivatives ranking_derivatives(const std::vector<Example>& examples, std::span<const float> corrections,
                                Rng& rng) {
  std::vector<double> predicted;
  for (const Example& each : examples)
    predicted.push_back(std::log(corrected_cycles(*each.features, corrections.subspan(each.first_row))));
  std::vector<double> first(examples.size());
  std::vector<double> second(examples.size());
  for (size_t k = 0; k < examples.size() * kPartners; ++k) {
    const size_t a = k / kPartners;
    const size_t b = examples[a].first_of_task + random_below(examples[a].count_in_task, rng);
    if (a == b) continue;
    const double weight = std::max(examples[a].weight, examples[b].weight) / kPartners;
    const double chance = chance_of_winning(predicted[b] - predicted[a]);
    const double miss = chance_of_winning(examples[b].log_time - examples[a].log_time) - chance;
    first[a] += weight * miss * kScale * 4;
    first[b] -= weight * miss * kScale * 4;
    for (const size_t each : {a, b}) second[each] += weight * std::max(4 * chance * (1 - chance), 0.3);
  }

  Derivatives loss;
  for (size_t k = 0; k < examples.size(); ++k) {
    for (const NestFeatures& nest : examples[k].features->nests) {
      const double share = nest.prior_cycles * std::exp(corrections[loss.first.size()] - predicted[k]);
      loss.first.push_back(static_cast<float>(first[k] * share));
      loss.second.push_back(static_cast<float>(second[k] * share));
    }
  }
  return loss;
}

}  // namespace

void LearnedModel::observe(const std::string& task_key, Features features, double time) {
  samples_[task_key].push_back({std::move(features), std::log(time)});
  ++observed_;
}

void LearnedModel::refresh() {
  if (observed_ < kLeastSamples ||
      static_cast<double>(observed_) < kGrowthBetweenFits * static_cast<double>(observed_when_trained_))
    return;
  observed_when_trained_ = observed_;
  train();
}

void LearnedModel::train() {
  Rows rows;
  std::vector<Example> examples;
  // Each task gives its latest samples, up to an equal share. A lone sample has no order to learn from.
  const size_t share = std::max(kMostSamples / samples_.size(), kLeastSamplesOfTask);
  for (const auto& [key, all] : samples_) {
    const std::span<const Sample> samples = std::span(all).last(std::min(all.size(), share));
    if (samples.size() < 2) continue;
    const double best = std::ranges::min_element(samples, {}, &Sample::log_time)->log_time;
    const size_t first = examples.size();
    for (const auto& [features, log_time] : samples) {
      // It is the order of the fast ones that matters.
      examples.push_back(
          {&features, log_time, std::max(std::exp(best - log_time), 0.2), rows.count, first, samples.size()});
      append(features, rows);
    }
  }
  if (std::ssize(examples) < kLeastSamples) return;

  const std::vector<float> start = start_.predict(rows);
  Rng rng(0);
  learned_ = Trees::fit(rows, kTrees, [&](std::span<const float> learned) {
    return ranking_derivatives(examples, sums_of(start, learned), rng);
  });
}

std::vector<double> LearnedModel::predict(std::span<const Features> candidates) const {
  Rows rows;
  for (const Features& features : candidates) append(features, rows);
  const std::vector<float> corrections = sums_of(start_.predict(rows), learned_.predict(rows));
  std::vector<double> log_times;
  size_t row = 0;
  for (const Features& features : candidates)
    log_times.push_back(std::log(corrected_cycles(
        features, std::span(corrections).subspan(std::exchange(row, row + features.nests.size())))));
  return log_times;
}

Trees shipped_trees(const Target& target) {
  return target.isa.name.starts_with("x86-64") ? Trees::from_json(kShippedForX86) : Trees();
}

}  // namespace hone
