#include "tuner/measure/memory.h"

#include <algorithm>

#include "codegen/library/arena.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/units.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

// For guard zones, code, messages and the heap's gaps.
constexpr int64_t kRunnersOwnBytes = int64_t{3} << 20;
constexpr int64_t kSpareShare = 16;

int64_t stored_bytes(const Tensor& tensor) {
  return tensor.storage_elements() * bytes_of(tensor.dtype);
}

int64_t whole_model_bytes(const Model& model) {
  const int64_t arena_bytes = std::ranges::max(plan_arena(model).scratch_offsets);
  return model_bytes(model.signature, weight_bytes_of(model), arena_bytes);
}

}  // namespace

int64_t usable_bytes(const DeviceMemory& memory, int threads, bool has_own_memory) {
  if (memory.free_bytes == 0) return INT64_MAX / 4;
  const int64_t bytes = memory.free_bytes - memory.free_bytes / kSpareShare - kRunnersOwnBytes -
                        (threads - 1) * memory.thread_bytes;
  return std::max<int64_t>(has_own_memory ? bytes / 2 : bytes, 0);
}

int64_t tensor_bytes(const Task& task) {
  int64_t bytes = 0;
  for (const Tensor& input : task.at(task.inputs())) bytes += stored_bytes(input);
  // One with gaps is gathered before it is compared.
  for (const Tensor& output : task.at(task.outputs()))
    bytes += stored_bytes(output) +
             (output.strides.empty() ? 1 : 2) * element_count(output.shape) * bytes_of(output.dtype);
  return bytes;
}

int64_t kernel_bytes(const MemoryNeeds& needs, int threads) {
  return needs.packed_bytes + needs.shared_scratch_bytes + threads * needs.thread_scratch_bytes;
}

// While it is loaded, the library is in the request, in the request's body and in a file.
int64_t model_bytes(const Task& signature, int64_t library_bytes, int64_t arena_bytes) {
  int64_t bytes = library_bytes + arena_bytes;
  for (const Tensor& tensor : signature.tensors) bytes += stored_bytes(tensor);
  return std::max(bytes, 3 * library_bytes);
}

void require_memory(const Workload& workload, const Setting& setting) {
  const Isa isa = isa_named(setting.target);
  const std::vector<ListedTask>& tasks = workload.tasks;
  // The plain kernel has to run, as the others are checked against it.
  std::vector<int64_t> task_bytes(tasks.size());
  for_each_in_parallel(tasks.size(), [&](size_t k, size_t /*worker*/) {
    if (!tasks[k].task) return;
    const MemoryNeeds needs = plan_kernel(make_space(*tasks[k].task, setting).plain_schedule(), isa).memory;
    task_bytes[k] = tensor_bytes(*tasks[k].task) + kernel_bytes(needs, setting.threads);
  });
  const auto largest = std::ranges::max_element(task_bytes);
  const int64_t whole = workload.model ? whole_model_bytes(*workload.model) : 0;
  const int64_t needed = std::max(*largest, whole);
  const DeviceMemory& memory = setting.device.memory;
  if (needed <= usable_bytes(memory, setting.threads, isa.arch->has_own_memory)) return;

  const int64_t held = needed * (isa.arch->has_own_memory ? 2 : 1) + kRunnersOwnBytes +
                       (setting.threads - 1) * memory.thread_bytes;
  const ListedTask& listed = tasks[largest - task_bytes.begin()];
  throw InputError(
      "tuning needs {} of free memory, for {}, and the device has {}; free some, give it a smaller input, or "
      "tune other tasks with --task",
      format_mib(held + held / (kSpareShare - 1)),
      whole > *largest ? "the whole model" : fmt::format("task {} ({})", listed.index, listed.name),
      format_mib(memory.free_bytes));
}

}  // namespace hone
