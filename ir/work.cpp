#include "ir/work.h"

#include <algorithm>
#include <unordered_set>

namespace hone {

int64_t flops_of(const Expr& expr) {
  std::unordered_set<Expr, ExprHasher> seen;
  const auto count = [&](const auto& self, const Expr& node) -> int64_t {
    if (!node.reads_data() || node.op() < Op::Cast || !seen.insert(node).second) return 0;
    const bool only_widens =
        node.op() == Op::Cast && !is_float(node.dtype()) && is_narrow(node.arg(0).dtype());
    int64_t flops = node.op() == Op::Cast ? static_cast<int>(!only_widens) : info_of(node.op()).flops;
    for (const Expr& arg : node.args()) flops += self(self, arg);
    return flops;
  };
  return count(count, expr);
}

int64_t flops_of(const Task& task) {
  const std::vector<bool> is_constant = constant_tensors(task);
  double flops = 0;  // The limits on a task allow more than 63 bits.
  for (const int position : task.stages()) {
    const Tensor& stage = task.tensors[position];
    const int64_t per_step = flops_of(stage.body) + (stage.reduce == Reduce::None ? 0 : 1);
    if (!is_constant[position])
      flops += static_cast<double>(stage.iterations()) * static_cast<double>(per_step);
  }
  return static_cast<int64_t>(std::min(flops, 0x1p62));
}

int64_t compulsory_bytes(const Task& task) {
  // An input counts for no more elements than are read, so a gather of a few rows does not count its whole
  // table.
  Shape reads(task.tensors.size());
  for (const Tensor& tensor : task.tensors) {
    for (const Expr& access : find_all(tensor.body, Op::Read)) reads[access.id()] += tensor.iterations();
  }
  int64_t bytes = 0;
  for (size_t k = 0; k < reads.size(); ++k) {
    const Tensor& tensor = task.tensors[k];
    if (tensor.role == Role::Temporary) continue;
    const int64_t elements = std::min(element_count(tensor.shape), tensor.is_input() ? reads[k] : INT64_MAX);
    bytes += elements * bytes_of(tensor.dtype) / (task.is_halved(tensor.dtype) ? 2 : 1);
  }
  return bytes;
}

std::vector<bool> constant_tensors(const Task& task) {
  std::vector<bool> is_constant;
  is_constant.reserve(task.tensors.size());
  for (const Tensor& tensor : task.tensors) {
    const auto is_known = [&](const Expr& access) { return static_cast<bool>(is_constant[access.id()]); };
    is_constant.push_back(
        tensor.role == Role::Constant ||
        (tensor.role == Role::Temporary && std::ranges::all_of(find_all(tensor.body, Op::Read), is_known)));
  }
  return is_constant;
}

}  // namespace hone
