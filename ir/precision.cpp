#include "ir/precision.h"

#include <algorithm>
#include <array>
#include <set>

#include "support/error.h"

namespace hone {
namespace {

struct Facts {
  std::string_view name;
  double kernel_tolerance;
  double error_bound;
};

// A half rounds by up to 2^-11, which is 5e-4, and a bfloat by eight times that.
constexpr auto kFacts = std::to_array<Facts>(
    {{"fp32", 1e-4, 1e-4}, {"fp16", 2e-3, 1e-2}, {"fp16_math", 2e-2, 5e-2}, {"bf16", 1.6e-2, 8e-2}});

const Facts& facts_of(Precision precision) {
  return kFacts.at(static_cast<size_t>(precision));
}

}  // namespace

std::string_view to_text(Precision precision) {
  return facts_of(precision).name;
}
double kernel_tolerance(Precision precision) {
  return facts_of(precision).kernel_tolerance;
}
double error_bound(Precision precision) {
  return facts_of(precision).error_bound;
}

std::optional<Precision> parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(kFacts, name, &Facts::name);
  return found == kFacts.end() ? std::nullopt : std::optional(static_cast<Precision>(found - kFacts.begin()));
}

Workload with_precision(Workload workload, Precision precision) {
  for (ListedTask& listed : workload.tasks) {
    if (listed.task) listed.task->precision = precision;
  }
  if (!workload.model || precision == Precision::Fp32) return workload;
  Model& model = *workload.model;
  if (model.is_quantized)
    throw InputError("the model is quantized, and its scales need float32; leave --precision out");
  require_kernels_only(model, "half precision", "leave --precision out");
  model.signature.precision = precision;
  // The plan is in bytes, so each offset of a float tensor and the size of each memory that holds one is
  // halved.
  std::set<int> halved;
  for (Step& step : model.steps) {
    const Task& task = workload.tasks[step.task].task.value();
    auto argument = step.arguments.begin();
    for (const std::vector<int>& positions : {task.inputs(), task.outputs()}) {
      for (const int position : positions) {
        Address& address = *argument++;
        if (!is_float(task.tensors[position].dtype)) continue;
        address.offset_bytes /= 2;
        halved.insert(address.memory);
      }
    }
    for (Probe& probe : step.probes) probe.address.offset_bytes /= is_float(probe.tensor.dtype) ? 2 : 1;
  }
  for (const int memory : halved) model.memories[memory].bytes /= 2;
  return workload;
}

}  // namespace hone
