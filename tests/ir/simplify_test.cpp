#include "ir/simplify.h"

#include <gtest/gtest.h>

#include <random>

#include "ir/builder.h"
#include "ir/evaluation/evaluator.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"

namespace hone {
namespace {

Expr random_index(std::mt19937& rng, int depth) {
  const auto below = [&](unsigned count) { return static_cast<int>(rng() % count); };
  if (depth == 0) return below(3) == 0 ? Expr(below(13) - 4) : axis(below(2));
  const Expr a = random_index(rng, depth - 1);
  const Expr b = random_index(rng, below(depth));
  const int number = below(9) - 2;
  const std::vector forms{a + b,
                          a - b,
                          a * number,
                          a * b,
                          a / number,
                          a % number,
                          a / number * number * 2 + b + a % number * 2,
                          a / b,
                          min(a, b),
                          max(a, b),
                          select(a < b, a, b + 1),
                          select(equal(a, b) || b <= number, -a, b)};
  return forms[below(forms.size())];
}

TEST(Simplifier, KeepsEveryValueAndBoundsContainIt) {
  std::mt19937 rng(1);  // NOLINT(bugprone-random-generator-seed): the test is to repeat.
  const std::vector<Axis> axes{{"i", 7}, {"j", 12}};
  for (int k = 0; k < 2000; ++k) {
    const Expr expr = random_index(rng, 1 + k % 3);
    Simplifier simplify(ranges_of(axes));
    const Task task{"t", {make_stage("before", axes, expr), make_stage("after", axes, simplify(expr))}};
    const Interval bounds = simplify.bounds().of(expr);
    Evaluator evaluator(task, {});
    for (int64_t offset = 0; offset < element_count(task.tensors[0].shape); ++offset) {
      const int64_t value = evaluator.at(0, offset).integer;
      ASSERT_EQ(evaluator.at(1, offset).integer, value) << to_text(task);
      ASSERT_TRUE(bounds.contains({value, value})) << to_text(task);
    }
  }
}

TEST(Simplifier, UndoesASplit) {
  Simplifier simplify({{0, 9}, {0, 3}});
  EXPECT_EQ(simplify((axis(0) * 4 + axis(1)) / 4), axis(0));
  EXPECT_EQ(simplify((axis(0) * 4 + axis(1)) % 4), axis(1));
  EXPECT_EQ(simplify(axis(0) / 3 * 3 + axis(0) % 3), axis(0));
}

TEST(Evaluator, GivesValuesWorkedOutByHand) {
  const Task task = parse_task(R"(task t {
    input x: f32[2, 3]
    output total[i: 2] = sum(k: 3) x[i, k] * f32(k)
    output quotient[i: 2] = (i - 1) * 7 / 2 + 5 / (i - 1)
    output wrapped[] = u8(i32(x[1, 2]) + 255) })");
  Evaluator evaluator(task, [](int, int64_t offset) { return Scalar{.real = static_cast<double>(offset)}; });
  EXPECT_EQ(evaluator.at(1, 0).real, 5);
  EXPECT_EQ(evaluator.at(1, 1).real, 14);
  EXPECT_EQ(evaluator.at(2, 0).integer, -9);
  EXPECT_EQ(evaluator.at(2, 1).integer, 0);
  EXPECT_EQ(evaluator.at(3, 0).integer, 4);
}

}  // namespace
}  // namespace hone
