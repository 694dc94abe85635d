#include "tuner/verify/samples.h"

#include "ir/evaluation/graph_evaluator.h"
#include "support/error.h"

namespace hone {
namespace {

// Here floats are never halves, whatever the device holds.
int64_t start_of(const Address& address, const Tensor& tensor, const Task& task) {
  return address.offset_bytes * (task.is_halved(tensor.dtype) ? 2 : 1);
}

// Copies dense elements to their strided places, from the byte `start` on. The memory grows as needed.
void scatter(std::string_view dense, const Tensor& tensor, int64_t start, std::string& memory) {
  const int64_t size = bytes_of(tensor.dtype);
  const Shape strides = tensor.layout();
  memory.resize(std::max(std::ssize(memory), start + tensor.storage_elements() * size));
  for (int64_t k = 0; k < element_count(tensor.shape); ++k) {
    int64_t offset = 0;
    for (int64_t dim = tensor.rank() - 1, rest = k; dim >= 0; rest /= tensor.shape[dim--])
      offset += rest % tensor.shape[dim] * strides[dim];
    dense.copy(&memory[start + offset * size], size, k * size);
  }
}

}  // namespace

// Interprets the plan step by step, with a string for each memory, and stops once every task has been seen,
// or at a routine.
TaskSamples samples_in(const Workload& workload, const std::vector<std::string>& inputs, Deadline cutoff) {
  const Model& model = workload.model.value();
  std::vector<std::string> memories;
  for (const Memory& memory : model.memories) {
    std::string& own = memories.emplace_back(memory.state.initial ? *memory.state.initial : "");
    if (memory.kind == Memory::Kind::Input) own = inputs[memory.number];
    if (memory.kind == Memory::Kind::State) own.resize(memory.bytes);
  }

  TaskSamples samples;
  for (const Step& step : model.steps) {
    if (!step.is_kernel()) break;
    const Task& task = workload.tasks[step.task].task.value();
    auto address = step.arguments.begin();
    std::vector<Bytes> arguments;
    for (const Tensor& input : task.at(task.inputs())) {
      const Bytes& constant = model.memories[address->memory].data;
      arguments.push_back(constant ? constant
                                   : std::make_shared<const std::string>(
                                         memories[address->memory], start_of(*address, input, task),
                                         input.storage_elements() * bytes_of(input.dtype)));
      ++address;
    }
    samples.emplace(task_key(task), arguments);
    if (samples.size() == workload.tasks.size()) break;

    const Graph graph = graph_of(task);
    GraphEvaluator evaluator(graph, arguments);
    for (const int position : evaluator.stages()) {
      if (std::chrono::steady_clock::now() > cutoff) throw OutOfTime();
      const Bytes values = evaluator.evaluate(position);
      const Tensor& stage = task.tensors[position];
      if (stage.role != Role::Output) continue;
      scatter(*values, stage, start_of(*address, stage, task), memories[address->memory]);
      ++address;
    }
  }
  return samples;
}

}  // namespace hone
