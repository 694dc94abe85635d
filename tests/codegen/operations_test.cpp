#include <bit>
#include <cmath>
#include <cstring>

#include "cost_model/prior.h"
#include "ir/text/task_parser.h"
#include "support/checks.h"

namespace hone {
namespace {

std::vector<float> on_device(const std::string& expression, const std::vector<float>& values,
                             const Isa& isa) {
  const Task task = parse_task(
      fmt::format("task t {{ input x: f32[{0}] output y[i: {0}] = {1} }}", values.size(), expression));
  AddTask tensors = describe_tensors(task, {}, 0);
  tensors.inputs[0].data.assign(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  const std::string bytes =
      run_schedule(task, Space(task, {isa}, prior_cycles).default_schedule(), {isa}, tensors)[0];
  std::vector<float> results(values.size());
  std::memcpy(results.data(), bytes.data(), bytes.size());
  return results;
}

// Every fp16 value, with its infinities and NaNs, then the edges that have tripped others.
std::vector<float> hard_values() {
  std::vector<float> values{9, 50, 90, -90, 88.5F, 1e-20F, -1e-30F, 1e-40F, 3e38F};
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const int exponent = bits / 1024 % 32;
    const auto fraction = static_cast<float>(bits % 1024);
    float magnitude = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    values.push_back(bits >= 1 << 15 ? -magnitude : magnitude);
  }
  return values;
}

struct Bound {
  const char* function;
  double (*exact)(double);
  double absolute;
  double relative;
};

// The bounds of docs/task-language.md.
TEST(MathFunctions, KeepTheirStatedBoundsAndPassNaNOn) {
  const std::vector<float> values = hard_values();
  const std::vector<Bound> bounds{{"tanh", std::tanh, 1e-37, 5e-7},
                                  {"fast_tanh", std::tanh, 1e-37, 5e-7},
                                  {"exp", std::exp, 2e-38, 3e-7},
                                  {"log", std::log, 0, 3e-7},
                                  {"erf", std::erf, 4e-7, 0},
                                  {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }, 2e-38, 4e-7},
                                  {"atan", std::atan, 1e-37, 4e-7},
                                  {"sqrt", std::sqrt, 0, 6e-8},
                                  {"round", std::nearbyint, 0, 0},
                                  {"floor", std::floor, 0, 0}};
  for (const Isa& isa : runnable_isas()) {
    for (const auto& [function, exact, absolute, relative] : bounds) {
      const std::vector<float> results = on_device(fmt::format("{}(x[i])", function), values, isa);
      for (size_t k = 0; k < values.size(); ++k) {
        const double wanted = exact(values[k]);
        const bool is_right =
            std::isnan(wanted) ? std::isnan(results[k])
                               : results[k] == static_cast<float>(wanted) ||
                                     std::abs(results[k] - wanted) <= absolute + relative * std::abs(wanted);
        ASSERT_TRUE(is_right) << function << "(" << values[k] << ") = " << results[k] << " on " << isa.name;
      }
    }
  }
}

TEST(MathFunctions, SineAndCosineKeepTheirBoundUpToABillion) {
  std::vector<float> values = hard_values();
  std::erase_if(values, [](float value) { return !(std::abs(value) < 1e9); });
  values.push_back(9.8765e8F);
  for (const Isa& isa : runnable_isas()) {
    const std::vector<float> sines = on_device("sin(x[i])", values, isa);
    const std::vector<float> cosines = on_device("cos(x[i])", values, isa);
    for (size_t k = 0; k < values.size(); ++k) {
      ASSERT_NEAR(sines[k], std::sin(double{values[k]}), 4e-7) << values[k];
      ASSERT_NEAR(cosines[k], std::cos(double{values[k]}), 4e-7) << values[k];
    }
  }
}

TEST(MathFunctions, TanhNeverPassesOne) {
  std::vector<float> values;
  for (int step = 0; step < 1 << 16; ++step) values.push_back(7 + static_cast<float>(step) / 16384);
  for (const Isa& isa : runnable_isas())
    EXPECT_THAT(on_device("fast_tanh(x[i])", values, isa), testing::Each(testing::Le(1)));
}

TEST(Conversions, SaturateAndTakeNaNAsZero) {
  const std::vector<float> values{-1e30F, -128.9F, -0.9F, 1.9F, 127.9F, 300, INFINITY, NAN};
  for (const Isa& isa : runnable_isas()) {
    EXPECT_THAT(on_device("f32(i8(x[i]))", values, isa),
                testing::ElementsAre(-128, -128, 0, 1, 127, 127, 127, 0));
    EXPECT_THAT(on_device("f32(i32(x[i]))", values, isa),
                testing::ElementsAre(-0x1p31, -128, 0, 1, 127, 300, 0x1p31, 0));
    EXPECT_THAT(on_device("f32(i64(x[i] * 1125899906842624.0) + 1)", values, isa),
                testing::ElementsAre(-0x1p63, -128.9F * 0x1p50F, -0.9F * 0x1p50F, 1.9F * 0x1p50F,
                                     127.9F * 0x1p50F, 300 * 0x1p50F, -0x1p63, 1));
    EXPECT_THAT(on_device("f32(x[i] < 2)", values, isa), testing::ElementsAre(1, 1, 1, 1, 0, 0, 0, 0));
  }
}

TEST(Integers, WrapAndDivideAsTheEvaluatorDoes) {
  for (const char* dtype : {"i8", "u8", "i16", "i32", "i64"}) {
    const Task task = parse_task(fmt::format(R"(task t {{
      input a: {0}[203]
      input b: {0}[203] in [{1}, 3]
      output y[i: 203] = a[i] * a[i] * a[i] * a[i] * a[i] + a[i] / b[i] - a[i] % b[i] + abs(a[i])
      output z[i: 203] = a[i] < b[i] || !(b[i] != 0) }})",
                                             dtype, dtype[0] == 'u' ? 0 : -3));
    for (const Isa& isa : runnable_isas())
      EXPECT_TRUE(matches_evaluator(task, Space(task, {isa}, prior_cycles).default_schedule(), {isa}));
  }
}

}  // namespace
}  // namespace hone
