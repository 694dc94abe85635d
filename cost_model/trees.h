// Gradient-boosted trees, by xgboost. Every call throws Failure if that fails.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// Rows of equally many numbers.
struct Rows {
  std::vector<float> cells;
  size_t count = 0;
};

// A loss's first and second derivatives by each row's prediction.
struct Derivatives {
  std::vector<float> first;
  std::vector<float> second;
};

class Trees {
 public:
  Trees() = default;  // None, which predict 0.
  static Trees from_json(std::string_view json);
  static Trees fit(const Rows& rows, int count,
                   const std::function<Derivatives(std::span<const float>)>& derivatives_at);

  std::vector<float> predict(const Rows& rows) const;
  std::string to_json() const;

 private:
  std::shared_ptr<void> booster_;
};

}  // namespace hone
