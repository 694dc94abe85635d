#include <gtest/gtest.h>

#include "ir/evaluation/evaluator.h"
#include "ir/evaluation/graph_evaluator.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"
#include "support/random_task.h"

namespace hone {
namespace {

constexpr std::string_view kIntegerProducts = R"(task t {
  input x: u8[5, 70]
  input w: i8[70, 9]
  input n: i32[5, 70]
  let large[i: 5, k: 70] = n[i, k] * 100000000
  output rows[i: 5, j: 9] = sum(k: 70) i32(x[i, k]) * i32(w[k, j])
  output columns[i: 5, k: 70] = sum(j: 9) i32(w[k, j]) * i32(x[i, j])
  output wrapped[i: 5, j: 9] = sum(k: 70) large[i, k] * i32(w[k, j]) })";

TEST(ArrayEvaluator, GivesWhatTheEvaluatorOfSingleElementsGives) {
  Rng rng(1);
  for (int count = 0; count < 100; ++count) {
    const Task task = count == 0 ? parse_task(kIntegerProducts) : random_task(rng);
    std::vector<Bytes> inputs;
    std::map<int, Bytes> by_position;
    for (const int position : task.inputs()) {
      const Tensor& input = task.tensors[position];
      std::string bytes(input.storage_elements() * bytes_of(input.dtype), '\0');
      for (size_t place = 0; place < bytes.size(); place += bytes_of(input.dtype)) {
        const auto number = static_cast<int64_t>(random_below(33, rng)) - 16;
        store_scalar(input.dtype, {static_cast<double>(number) / 16, number}, &bytes[place]);
      }
      inputs.push_back(by_position[position] = std::make_shared<const std::string>(bytes));
    }
    const auto element = [&](const Bytes& values, int tensor, int64_t offset) {
      const DType dtype = task.tensors[tensor].dtype;
      return load_scalar(dtype, &values->at(offset * bytes_of(dtype)));
    };
    Evaluator evaluator(
        task, [&](int tensor, int64_t offset) { return element(by_position[tensor], tensor, offset); });
    const Graph graph = graph_of(task);
    GraphEvaluator arrays(graph, inputs);
    for (const int position : arrays.stages()) {
      const Bytes values = arrays.evaluate(position);
      for (int64_t offset = 0; offset < element_count(task.tensors[position].shape); ++offset) {
        const Scalar wanted = evaluator.at(position, offset);
        ASSERT_EQ(element(values, position, offset).real, wanted.real) << to_text(task);
        ASSERT_EQ(element(values, position, offset).integer, wanted.integer) << to_text(task);
      }
    }
  }
}

}  // namespace
}  // namespace hone
