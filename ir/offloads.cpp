#include "ir/offloads.h"

namespace hone {
namespace {

void add_crossing(const Task& task, const Tensor& tensor, Crossings& crossings) {
  ++crossings.count;
  crossings.bytes +=
      element_count(tensor.shape) * (task.is_halved(tensor.dtype) ? 2 : bytes_of(tensor.dtype));
}

Offloads offloads_of_list(const std::vector<ListedTask>& tasks, std::string_view target) {
  Offloads offloads;
  for (const ListedTask& listed : tasks) {
    if (!listed.task) continue;
    const Layer layer{listed.name, "task", static_cast<int>(offloads.operators.size())};
    offloads.operators.push_back({layer, std::string(target), listed.index, layer.number + 1});
    for (const Tensor& tensor : listed.task->tensors) {
      if (target != kCpu && (tensor.role == Role::Activation || tensor.role == Role::Output))
        add_crossing(*listed.task, tensor, offloads.crossings);
    }
  }
  return offloads;
}

}  // namespace

Offloads offloads_of(const Workload& workload, std::string_view target) {
  if (!workload.model) return offloads_of_list(workload.tasks, target);
  const Model model = placed_on(*workload.model, target);
  Offloads offloads;
  for (const Layer& layer : model.layers) {
    offloads.operators.push_back({.layer = layer,
                                  .reason = layer.work == Layer::Work::AtCompiling
                                                ? "computed at compile time"
                                                : "takes no work of its own"});
  }
  // An operator that several steps share, such as a concatenation, goes with the last.
  int kernels = 0;
  for (size_t number = 0; number < model.steps.size(); ++number) {
    const Step& step = model.steps[number];
    if (step.kind == Step::Kind::Crossing) {
      add_crossing(model.signature, model.signature.tensors[passage_of(model, step).signature_position],
                   offloads.crossings);
      continue;
    }
    ++kernels;
    for (const Layer& layer : step.layers) {
      if (model.layers[layer.number].work == Layer::Work::AtRunning)
        offloads.operators[layer.number] = {layer, partition_of(model, number).processor,
                                            step.is_kernel() ? workload.tasks[step.task].index : 0, kernels};
    }
  }
  return offloads;
}

}  // namespace hone
