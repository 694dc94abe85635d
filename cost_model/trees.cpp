#include "cost_model/trees.h"

#include <xgboost/c_api.h>

#include <array>
#include <cmath>

#include "support/error.h"

namespace hone {
namespace {

// Shallow trees with sampled columns, since samples are few and timings noisy.
constexpr auto kParameters = std::to_array<std::pair<const char*, const char*>>({
    {"base_score", "0"},
    {"tree_method", "hist"},
    {"max_bin", "64"},
    {"max_depth", "5"},
    {"eta", "0.15"},
    {"min_child_weight", "1"},
    {"lambda", "4"},
    {"colsample_bytree", "0.5"},
    {"nthread", "1"},
    {"seed", "0"},
    {"verbosity", "0"},
});

void check(int status) {
  if (status != 0) throw Failure("xgboost failed: {}", XGBGetLastError());
}

std::shared_ptr<void> make_matrix(const Rows& rows) {
  DMatrixHandle matrix = nullptr;
  check(XGDMatrixCreateFromMat_omp(rows.cells.data(), rows.count, rows.cells.size() / rows.count, NAN,
                                   &matrix, 1));
  return {matrix, XGDMatrixFree};
}

std::shared_ptr<void> make_booster(std::span<const DMatrixHandle> training) {
  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(training.data(), training.size(), &booster));
  return {booster, XGBoosterFree};
}

// It lasts until the next call.
std::span<const float> predictions(BoosterHandle booster, DMatrixHandle matrix) {
  const char* options =
      R"({"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0, "strict_shape": false})";
  const bst_ulong* shape = nullptr;
  bst_ulong rank = 0;
  const float* values = nullptr;
  check(XGBoosterPredictFromDMatrix(booster, matrix, options, &shape, &rank, &values));
  return {values, *shape};
}

}  // namespace

Trees Trees::from_json(std::string_view json) {
  Trees trees;
  trees.booster_ = make_booster({});
  check(XGBoosterLoadModelFromBuffer(trees.booster_.get(), json.data(), json.size()));
  check(XGBoosterSetParam(trees.booster_.get(), "nthread", "1"));
  return trees;
}

Trees Trees::fit(const Rows& rows, int count,
                 const std::function<Derivatives(std::span<const float>)>& derivatives_at) {
  const std::shared_ptr<void> matrix = make_matrix(rows);
  Trees trees;
  trees.booster_ = make_booster(std::array{matrix.get()});
  for (const auto& [name, value] : kParameters) check(XGBoosterSetParam(trees.booster_.get(), name, value));
  for (int tree = 0; tree < count; ++tree) {
    Derivatives loss = derivatives_at(predictions(trees.booster_.get(), matrix.get()));
    check(XGBoosterBoostOneIter(trees.booster_.get(), matrix.get(), loss.first.data(), loss.second.data(),
                                rows.count));
  }
  return trees;
}

std::vector<float> Trees::predict(const Rows& rows) const {
  if (!booster_ || rows.count == 0) return std::vector<float>(rows.count);
  const std::span<const float> values = predictions(booster_.get(), make_matrix(rows).get());
  return {values.begin(), values.end()};
}

std::string Trees::to_json() const {
  bst_ulong size = 0;
  const char* text = nullptr;
  check(XGBoosterSaveModelToBuffer(booster_.get(), R"({"format": "json"})", &size, &text));
  return {text, size};
}

}  // namespace hone
