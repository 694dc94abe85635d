#include "rpc/runner/roofline.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "rpc/runner/allowance.h"
#include "rpc/runner/stopwatch.h"
#include "rpc/runner/tensors.h"
#include "runtime/cpu.h"

namespace hone {
namespace {

constexpr int kTries = 4;
constexpr int kPartsPerThread = 16;
constexpr int kChains = 12;  // Enough for two pipes of latency 4 or 5, within 16 registers.
constexpr int kStepsInPart = 10'000;
// About what the layers that memory bounds stream through. Larger would miss a server's last cache, which
// they hit.
constexpr int64_t kStreamBytes = int64_t{20} << 20;
constexpr int64_t kBytesInPart = int64_t{256} << 10;

// Independent chains of x = x * f + f hide the latency of each other's multiply-adds, and stay in registers.
// The volatile keeps the compiler from folding or dropping them. Inlining compiles the loop for each caller's
// instruction set.
template <typename Vector>
[[gnu::always_inline]] inline int32_t multiply_add(int32_t parts) {
  volatile float opaque = 0.5F;
  const Vector factor = Vector{} + opaque;
  std::array<Vector, kChains> chains{};
  for (Vector& chain : chains) chain += opaque;
  for (int64_t step = 0; step < int64_t{parts} * kStepsInPart; ++step) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * factor + factor;
  }
  for (size_t k = 1; k < chains.size(); ++k) chains[0] += chains[k];
  for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) opaque = chains[0][lane];
  return 0;
}

using Floats4 = float __attribute__((vector_size(16)));

int32_t multiply_add_4(void* const* /*buffers*/, int32_t begin, int32_t end, int32_t /*thread*/) {
  return multiply_add<Floats4>(end - begin);
}

#ifdef __x86_64__
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

[[gnu::target("avx2,fma")]] int32_t multiply_add_8(void* const* /*buffers*/, int32_t begin, int32_t end,
                                                   int32_t /*thread*/) {
  return multiply_add<Floats8>(end - begin);
}

[[gnu::target("avx512f")]] int32_t multiply_add_16(void* const* /*buffers*/, int32_t begin, int32_t end,
                                                   int32_t /*thread*/) {
  return multiply_add<Floats16>(end - begin);
}
#endif

std::pair<hone_step, int> widest_multiply_add() {
#ifdef __x86_64__
  if (hone_cpu_has("avx512") != 0) return {multiply_add_16, 16};
  if (hone_cpu_has("avx2") != 0) return {multiply_add_8, 8};
#endif
  return {multiply_add_4, 4};
}

int32_t copy(void* const* buffers, int32_t begin, int32_t end, int32_t /*thread*/) {
  const int64_t first = begin * kBytesInPart;
  std::memcpy(static_cast<char*>(buffers[1]) + first, static_cast<char*>(buffers[0]) + first,
              (end - begin) * kBytesInPart);
  return 0;
}

Samples tries_of(hone_pool* pool, hone_step step, void* const* buffers, int64_t parts) {
  Samples samples;
  for (int attempt = 0; attempt < kTries; ++attempt)
    samples.ms.push_back(
        ms_taken_by([&] { hone_parallel(pool, step, buffers, static_cast<int32_t>(parts)); }));
  return samples;
}

}  // namespace

Samples time_arithmetic(hone_pool* pool, int threads) {
  return tries_of(pool, widest_multiply_add().first, nullptr, int64_t{threads} * kPartsPerThread);
}

Roofline measure_roofline(hone_pool* pool, int threads) {
  const int64_t bytes = affordable_bytes(kStreamBytes);
  const GuardedBuffer from(bytes);
  const GuardedBuffer to(bytes);
  const std::array<void*, 2> buffers{from.data(), to.data()};
  const double flops =
      2.0 * widest_multiply_add().second * kChains * kStepsInPart * threads * kPartsPerThread;
  return {1e3 * flops / std::ranges::min(time_arithmetic(pool, threads).ms),
          1e3 * 2 * static_cast<double>(bytes) /
              std::ranges::min(tries_of(pool, copy, buffers.data(), bytes / kBytesInPart).ms)};
}

}  // namespace hone
