#include "tuner/measure/roofline.h"

#include <algorithm>

#include "ir/work.h"
#include "schedules/rewrites/dots.h"
#include "schedules/rewrites/winograd.h"
#include "tuner/measure/device.h"

namespace hone {
namespace {

// The peak is that of floats, and an instruction does up to four times as many products of narrow integers.
double float_operations(const Task& task, const Setting& setting) {
  const Isa isa = isa_named(setting.target);
  const bool has_dots = std::ranges::any_of(
      task.tensors, [&](const Tensor& stage) { return !dot_forms_for(task, stage, isa).empty(); });
  auto flops = static_cast<double>(flops_of(task));
  // Or such a layer would seem to run past the peak, which every other would then be held to.
  constexpr double kSavedByWinograd = 0.75;
  for (const Tensor& stage : task.tensors)
    flops -= fits_winograd(task, stage) ? kSavedByWinograd * 2 * static_cast<double>(stage.iterations()) : 0;
  return flops / (has_dots && isa.byte_dots != ByteDots::None ? 4 : 1);
}

double streamed_bytes(const Task& task, const Setting& setting) {
  const int64_t bytes = compulsory_bytes(task);
  return bytes > 2 * target_of(setting).l2_bytes * setting.threads ? static_cast<double>(bytes) : 0;
}

}  // namespace

double roofline_ms(const Task& task, const Setting& setting) {
  if (setting.peak_flops_per_second <= 0 || setting.peak_bytes_per_second <= 0) return 0;
  return 1e3 * std::max(float_operations(task, setting) / setting.peak_flops_per_second,
                        streamed_bytes(task, setting) / setting.peak_bytes_per_second);
}

void raise_peaks(Setting& setting, const Task& task, double kernel_ms) {
  setting.peak_flops_per_second =
      std::max(setting.peak_flops_per_second, 1e3 * float_operations(task, setting) / kernel_ms);
  setting.peak_bytes_per_second =
      std::max(setting.peak_bytes_per_second, 1e3 * streamed_bytes(task, setting) / kernel_ms);
}

}  // namespace hone
