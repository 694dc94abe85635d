#include "cost_model/learned_model.h"

#include <xgboost/c_api.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "cost_model/statistics.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr int64_t kLeastSamples = 16;
constexpr size_t kMostSamples = 6000;  // Keeps training to about a second, however long the log.
constexpr size_t kLeastSamplesOfTask = 32;
// Each fit starts from scratch, so the next waits until the samples have grown by this factor.
constexpr double kGrowthBetweenFits = 1.08;
constexpr int kTrees = 60;
// Labels are clamped to this, a factor of about 4.5: a kernel that is ten times slower than the prior expects
// need not be told from one that is five times slower.
constexpr double kLargestResidual = 1.5;

// Shallow trees with sampled columns, since there are hundreds of samples and the timings are noisy.
constexpr auto kParameters = std::to_array<std::pair<const char*, const char*>>({
    {"objective", "reg:squarederror"},
    {"base_score", "0"},
    {"tree_method", "hist"},
    {"max_bin", "64"},
    {"max_depth", "5"},
    {"eta", "0.12"},
    {"min_child_weight", "1"},
    {"lambda", "2"},
    {"colsample_bytree", "0.5"},
    {"nthread", "1"},
    {"seed", "0"},
    {"verbosity", "0"},
});

void check(int status) {
  if (status != 0) throw Failure("xgboost failed: {}", XGBGetLastError());
}

std::shared_ptr<void> make_matrix(const std::vector<float>& cells, size_t rows) {
  DMatrixHandle matrix = nullptr;
  check(XGDMatrixCreateFromMat_omp(cells.data(), rows, cells.size() / rows, NAN, &matrix, 1));
  return {matrix, XGDMatrixFree};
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
  std::vector<float> cells;
  std::vector<float> labels;
  std::vector<float> weights;
  // Each task gives its latest samples, up to an equal share. A lone sample has no ratio to learn from.
  const size_t share = std::max(kMostSamples / samples_.size(), kLeastSamplesOfTask);
  for (const auto& [key, all] : samples_) {
    const std::span<const Sample> samples = std::span(all).last(std::min(all.size(), share));
    if (samples.size() < 2) continue;
    std::vector<double> residuals;
    for (const Sample& sample : samples)
      residuals.push_back(sample.log_time - std::log(sample.features.prior_cycles));
    const double usual = median(residuals);
    const double best = std::ranges::min(samples, {}, &Sample::log_time).log_time;
    for (size_t k = 0; k < samples.size(); ++k) {
      cells.insert(cells.end(), samples[k].features.values.begin(), samples[k].features.values.end());
      labels.push_back(
          static_cast<float>(std::clamp(residuals[k] - usual, -kLargestResidual, kLargestResidual)));
      // It is the order of the fast ones that matters.
      weights.push_back(static_cast<float>(std::max(std::exp(best - samples[k].log_time), 0.2)));
    }
  }
  if (std::ssize(labels) < kLeastSamples) return;

  const std::shared_ptr<void> matrix = make_matrix(cells, labels.size());
  check(XGDMatrixSetFloatInfo(matrix.get(), "label", labels.data(), labels.size()));
  check(XGDMatrixSetFloatInfo(matrix.get(), "weight", weights.data(), weights.size()));
  const std::array training{matrix.get()};
  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(training.data(), training.size(), &booster));
  booster_ = {booster, XGBoosterFree};
  for (const auto& [name, value] : kParameters) check(XGBoosterSetParam(booster, name, value));
  for (int tree = 0; tree < kTrees; ++tree) check(XGBoosterUpdateOneIter(booster, tree, matrix.get()));
}

std::vector<double> LearnedModel::predict(std::span<const Features> candidates) const {
  std::vector<double> log_times;
  std::vector<float> cells;
  for (const Features& features : candidates) {
    log_times.push_back(std::log(features.prior_cycles));
    cells.insert(cells.end(), features.values.begin(), features.values.end());
  }
  if (!is_trained() || candidates.empty()) return log_times;

  const std::shared_ptr<void> matrix = make_matrix(cells, candidates.size());
  const char* options =
      R"({"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0, "strict_shape": false})";
  const bst_ulong* shape = nullptr;
  bst_ulong rank = 0;
  const float* residuals = nullptr;
  check(XGBoosterPredictFromDMatrix(booster_.get(), matrix.get(), options, &shape, &rank, &residuals));
  for (size_t k = 0; k < log_times.size(); ++k) log_times[k] += residuals[k];
  return log_times;
}

}  // namespace hone
