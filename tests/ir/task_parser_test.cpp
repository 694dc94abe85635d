#include "ir/text/task_parser.h"

#include "ir/builder.h"
#include "ir/text/printer.h"
#include "ir/work.h"
#include "support/checks.h"
#include "support/random_task.h"

namespace hone {
namespace {

using testing::HasSubstr;

constexpr const char* kDense = R"(task dense {
  input x: f32[8, 64]
  const w: f32[64, 32]
  output y[i: 8, j: 32] = sum(k: 64) x[i, k] * w[k, j]
}
)";

std::string refusal_of_stage(const std::string& stage) {
  return refusal_of([&] { parse_task_list("task t {\n  input x: f32[8]\n  " + stage + "\n}", "f.hone"); });
}

TEST(TaskText, RoundTripsForRandomTasks) {
  Rng rng(1);
  for (int k = 0; k < 300; ++k) {
    const Task task = random_task(rng);
    const Task again = parse_task(to_text(task));
    ASSERT_EQ(to_text(again), to_text(task));
    for (const int stage : task.stages())
      ASSERT_EQ(again.tensors[stage].body, task.tensors[stage].body) << to_text(task);
    ASSERT_EQ(task_key(parse_task(canonical_text(task))), task_key(task));
  }
}

TEST(TaskText, IsWhatTheBuilderMakes) {
  TaskBuilder builder("dense");
  const TensorRef x = builder.input("x", {8, 64});
  const TensorRef w = builder.constant("w", {64, 32});
  const TensorRef y = builder.reduce("y", Reduce::Sum, {{"i", 8}, {"j", 32}}, {{"k", 64}},
                                     [&](const Indices& at) { return x(at[0], at[2]) * w(at[2], at[1]); });
  EXPECT_EQ(to_text(builder.finish({y})), kDense);
}

// Stored logs are found by this key.
TEST(TaskKey, NeverChanges) {
  EXPECT_EQ(task_key(parse_task(kDense)), "358ba401b1e0afb7ecf783a0e2c4aa42");
}

TEST(TaskKey, IgnoresNamesAndRangesButNotRolesShapesOrStrides) {
  const auto key = [](const std::string& inputs) {
    return task_key(
        parse_task("task other { " + inputs + " output c[m: 8, n: 32] = sum(r: 64) a[m, r] * b[r, n] }"));
  };
  const std::string dense = task_key(parse_task(kDense));
  EXPECT_EQ(key("input a: f32[8, 64] strides [64, 1] in [0, 5]  const b: f32[64, 32]"), dense);
  EXPECT_NE(key("input a: f32[8, 64]  input b: f32[64, 32]"), dense);
  EXPECT_NE(key("input a: f32[9, 64]  const b: f32[64, 32]"), dense);
  EXPECT_NE(key("input a: f32[8, 64] strides [80, 1]  const b: f32[64, 32]"), dense);
}

TEST(Work, CountsAMultiplyAddAsTwoAndEachTensorOnce) {
  EXPECT_EQ(flops_of(parse_task(kDense)), 2 * 8 * 32 * 64);
  EXPECT_EQ(compulsory_bytes(parse_task(kDense)), 4 * (8 * 64 + 64 * 32 + 8 * 32));
}

TEST(BadTasks, AreRefusedWithThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"output y[i: 8] = x[i] + * 2", "f.hone:3:27: syntax error: expected a value"},
      {"output y[i: 8] = x[i + 1]", "f.hone:3:3: index out of range"},
      {"output y[i: 8] = select(i > 1, x[i - 3], 0)", "runs from -1 to 4"},
      {"output y[i: 8] = x[i32(x[i])]", "index out of range"},
      {"output y[i: 8] = x[i, i]", "has 1 dimension(s)"},
      {"output y[i: 4000000000, j: 4000000000, k: 4000000000] = 1.0", "overflows the limit"},
      {"output y[i: 99999999999999999999] = 1.0", "overflows 64 bits"},
      {"output y[i: 0] = 1.0", "extents start at 1"},
      {"output y[i: 100000] = f32(i * i)", "can overflow i32"},
      {"output y[i: 8] = x[i] + i", "mixes f32 and i32"},
      {"output y[i: 8] = z[i]", "unknown tensor 'z'"},
      {"output y[i: 8] = cosh(x[i])", "unknown function 'cosh'"},
      {"output x[i: 8] = 1.0", "defined twice"},
      {"let y[i: 8] = x[i]", "has no output"},
      {"output y[i: 100] = select(i - 2000000000 <= 2000000000, x[i], 0)", "runs from 0 to 99"},
      {"input z: f32[4] in [0, 1e300] output y[i: 4] = z[i]", "finite f32"},
      {"output y[i: 8] = " + std::string(100'000, '('), "nested over 256 deep"},
  };
  for (const auto& [stage, message] : cases) EXPECT_THAT(refusal_of_stage(stage), HasSubstr(message));
}

TEST(Literals, ReachTheLeastInteger) {
  EXPECT_EQ(refusal_of_stage("output y[i: 8] = max(i64(x[i]), -9223372036854775808)"), "");
}

TEST(GuardedReads, AreAccepted) {
  EXPECT_EQ(refusal_of_stage("output y[i: 10] = select(i >= 1 && i < 9, x[i - 1], 0)"), "");
  EXPECT_EQ(refusal_of_stage("output y[i: 10] = x[clamp(i32(x[0]) + i, 0, 7)]"), "");
}

}  // namespace
}  // namespace hone
