#include "ir/offloads.h"

namespace hone {
namespace {

void add_crossings(const Task& task, Crossings& crossings) {
  for (const Tensor& tensor : task.tensors) {
    if (tensor.role != Role::Activation && tensor.role != Role::Output) continue;
    ++crossings.count;
    crossings.bytes +=
        element_count(tensor.shape) * (task.is_half(tensor.dtype) ? 2 : bytes_of(tensor.dtype));
  }
}

Offloads offloads_of_list(const std::vector<ListedTask>& tasks, std::string_view target) {
  Offloads offloads;
  for (const ListedTask& listed : tasks) {
    if (!listed.task) continue;
    const Layer layer{listed.name, "task", static_cast<int>(offloads.operators.size())};
    offloads.operators.push_back({layer, std::string(target), listed.index, layer.number + 1});
    if (target != kCpu) add_crossings(*listed.task, offloads.crossings);
  }
  return offloads;
}

}  // namespace

Offloads offloads_of(const Workload& workload, std::string_view target) {
  if (!workload.model) return offloads_of_list(workload.tasks, target);
  const Model& model = *workload.model;
  Offloads offloads;
  for (const Layer& layer : model.layers) {
    offloads.operators.push_back({.layer = layer,
                                  .reason = layer.work == Layer::Work::AtCompiling
                                                ? "computed at compile time"
                                                : "takes no work of its own"});
  }
  // An operator that several steps share, such as a concatenation, goes with the last.
  for (int number = 0; number < std::ssize(model.steps); ++number) {
    const Step& step = model.steps[number];
    for (const Layer& layer : step.layers) {
      if (model.layers[layer.number].work == Layer::Work::AtRunning)
        offloads.operators[layer.number] = {layer, std::string(target), workload.tasks[step.task].index,
                                            number + 1};
    }
  }
  if (target != kCpu) add_crossings(model.signature, offloads.crossings);
  return offloads;
}

}  // namespace hone
