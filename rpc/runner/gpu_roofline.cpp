#include "rpc/runner/gpu_roofline.h"

#include <algorithm>
#include <array>

#include "rpc/runner/allowance.h"
#include "rpc/runner/stopwatch.h"

namespace hone {
namespace {

constexpr int kTries = 4;
constexpr int64_t kStreamBytes = int64_t{16} << 20;
constexpr int64_t kGroupItems = 64;
constexpr int kMultiplyAddsInItem = 12 * 64;  // The chains times the steps in kSource.
constexpr size_t kArithmetic = 0;
constexpr size_t kCopy = 1;
constexpr size_t kLeastLaunch = 2;

constexpr const char* kSource = R"(
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11)
#define START(k) Vector chain##k = factor + k;
#define STEP(k) chain##k = chain##k * factor + factor;
#define PLUS(k) + chain##k
__kernel void arithmetic(__global Vector* from, __global Vector* to, uint from_offset, uint to_offset) {
  const Vector factor = 1.0f / (2 + get_global_id(0));
  EACH(START)
  for (uint step = to_offset; step < 64; ++step) { EACH(STEP) }
  to[get_global_id(0)] = EACH(PLUS);
}
__kernel void copy(__global Vector* from, __global Vector* to, uint from_offset, uint to_offset) {
  to[get_global_id(0)] = from[get_global_id(0)];
}
)";

GpuLaunch launch_of(const char* name) {
  return {name, {kGroupItems, 1, 1}, {kGroupItems, 1, 1}};
}

}  // namespace

GpuYardstick::GpuYardstick(Gpu& gpu)
    : gpu_(gpu),
      lanes_(std::clamp(gpu.report().cpu_vector_bytes / 4, 4, 16)),
      bytes_(affordable_bytes(kStreamBytes)),
      from_(gpu.allocate(bytes_)),
      to_(gpu.allocate(bytes_)),
      program_(gpu, "typedef float" + std::to_string(lanes_) + " Vector;" + kSource,
               {launch_of("arithmetic"), launch_of("copy"), launch_of("copy")}) {
  const std::string zeros(bytes_, '\0');
  gpu.require(hone_gpu_write(gpu.get(), {from_.get(), 0}, zeros.data(), bytes_, HONE_AS_IS));
  program_.bind(0, kLeastLaunch + 1, {{from_.get(), 0}, {to_.get(), 0}});
  const int64_t most_items = bytes_ / (int64_t{4} * lanes_);
  grow(kArithmetic, most_items, 4);
  grow(kCopy, most_items, 40);
  gpu.take_notice();
}

// Doubles a launch until it takes `enough_ms` or fills the buffers. No fixed size would do: devices differ in
// speed a millionfold, if simulators count.
void GpuYardstick::grow(size_t kernel, int64_t most_items, double enough_ms) {
  hone_launch& launch = program_.launch(kernel);
  program_.run(kernel, kernel + 1);
  while (2 * launch.items[0] <= static_cast<size_t>(most_items) &&
         std::ranges::min(tries_of(kernel).ms) < enough_ms) {
    launch.items[0] *= 2;
    launch.slice = 0;
  }
}

Samples GpuYardstick::tries_of(size_t kernel) {
  Samples samples;
  for (int attempt = 0; attempt < kTries; ++attempt) samples.ms.push_back(program_.run(kernel, kernel + 1));
  return samples;
}

Samples GpuYardstick::time_arithmetic() {
  return tries_of(kArithmetic);
}

HandOverTimes GpuYardstick::time_hand_overs() {
  constexpr int kLaunches = 16;
  constexpr int kRounds = 9;
  const auto median_ms = [](const auto& action) {
    std::array<double, kRounds> ms{};
    for (double& each : ms) each = ms_taken_by(action);
    std::ranges::sort(ms);
    return ms[kRounds / 2];
  };
  std::string host(bytes_ / 4, '\0');
  const auto there_and_back_ms = [&](size_t bytes) {
    return median_ms([&] {
      gpu_.require(hone_gpu_write(gpu_.get(), {from_.get(), 0}, host.data(), bytes, HONE_AS_IS));
      gpu_.require(hone_launch_run(gpu_.get(), &program_.launch(kLeastLaunch)));
      gpu_.require(hone_gpu_read(gpu_.get(), {from_.get(), 0}, host.data(), bytes, HONE_AS_IS, nullptr));
    });
  };
  const double launch_ms =
      median_ms([&] { program_.run(kLeastLaunch, kLeastLaunch + 1, kLaunches); }) / kLaunches;
  const double least_ms = there_and_back_ms(sizeof(float));
  const double more_ms = there_and_back_ms(host.size()) - least_ms;
  gpu_.require(hone_gpu_wait(gpu_.get()));
  return {launch_ms, std::max(least_ms - launch_ms, 0.0) / 2,
          std::max(more_ms, 0.0) / (2 * static_cast<double>(host.size()))};
}

Roofline GpuYardstick::measure_roofline() {
  const auto lanes_per_second = [&](size_t kernel) {
    return 1e3 * lanes_ * static_cast<double>(program_.launch(kernel).items[0]) /
           std::ranges::min(tries_of(kernel).ms);
  };
  return {2 * kMultiplyAddsInItem * lanes_per_second(kArithmetic),
          2 * sizeof(float) * lanes_per_second(kCopy)};
}

}  // namespace hone
