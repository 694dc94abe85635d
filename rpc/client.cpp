#include "rpc/client.h"

#include <algorithm>
#include <array>

#include "ir/evaluation/exactness.h"
#include "ir/precision.h"
#include "support/error.h"
#include "support/hash.h"

namespace hone {
namespace {

// The runner's own watchdog should be the one that fires.
constexpr std::chrono::seconds kGrace(5);
constexpr size_t kSlowestBytesPerMs = 100;  // Of a poor wireless link.

// Wide enough for 8-bit data, and small enough to be plausible as counts or indices.
constexpr Interval kUsualIntegers{-128, 255};

TensorSpec spec_of(const Task& task, const Tensor& tensor) {
  return {.is_float = is_float(tensor.dtype),
          .element_bytes = bytes_of(tensor.dtype),
          .elements = tensor.storage_elements(),
          .is_half = task.is_halved(tensor.dtype),
          .is_unsigned = is_unsigned(tensor.dtype),
          .steps_allowed = tensor.is_input() ? 0 : steps_allowed(task, tensor),
          .is_bfloat = task.form_of(tensor.dtype) == FloatForm::Bfloat};
}

}  // namespace

RunnerClient::RunnerClient(const Endpoint& endpoint, const PreparationListener& listener) {
  try {
    child_ = start_runner(endpoint, listener);
    device_ = call(Hello());
  } catch (const ChildLost& lost) {
    const std::string remedy = remedy_for(endpoint, lost.what());
    throw Unreachable("{}: cannot start the runner: {}{}{}", endpoint.address, lost.what(),
                      remedy.empty() ? "" : "; ", remedy);
  }
  if (device_.protocol < kProtocolVersion || device_.clusters.empty()) {
    throw Failure("{}: its runner speaks protocol {}, and this hone needs {}; upgrade Hone on the device",
                  endpoint.address, device_.protocol, kProtocolVersion);
  }
}

std::string RunnerClient::exchange(const Request& request) {
  auto response = decode<Response>(child_->exchange(
      encode(request), std::chrono::milliseconds(request.timeout_ms) + kGrace +
                           std::chrono::milliseconds(request.body.size() / kSlowestBytesPerMs)));
  std::ranges::for_each(response.notices, on_notice);
  if (!response.error.empty()) throw Failure("the runner reports: {}", response.error);
  return std::move(response.body);
}

// Each input gets its own seed, so that two of one shape differ and a kernel that swaps them is caught.
AddTask describe_tensors(const Task& task, ValueRange usual, uint64_t seed) {
  AddTask described{.tolerance = kernel_tolerance(task.precision)};
  for (const int position : task.inputs()) {
    const Tensor& input = task.tensors[position];
    const Interval limits = limits_of(input.dtype);
    const ValueRange integers{
        static_cast<double>(is_narrow(input.dtype) ? limits.lo : std::max(limits.lo, kUsualIntegers.lo)),
        static_cast<double>(is_narrow(input.dtype) ? limits.hi : std::min(limits.hi, kUsualIntegers.hi))};
    const ValueRange range = input.range.value_or(is_float(input.dtype) ? usual : integers);
    TensorSpec& spec = described.inputs.emplace_back(spec_of(task, input));
    spec.lo = range.lo;
    spec.hi = range.hi;
    spec.seed = hash_of(std::array<uint64_t, 2>{seed, described.inputs.size()}).low;
  }
  for (const int position : task.outputs()) {
    const Tensor& output = task.tensors[position];
    TensorSpec& spec = described.outputs.emplace_back(spec_of(task, output));
    if (!output.strides.empty()) std::tie(spec.shape, spec.strides) = std::pair(output.shape, output.strides);
  }
  return described;
}

}  // namespace hone
