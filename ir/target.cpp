#include "ir/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <cstdlib>
#include "ir/error.h"

namespace hone {
namespace {

constexpr auto kIsas = std::to_array<Isa>({
    {"x86-64-vnni", Arch::X86_64, "vnni", 64, 32, true},
    {"x86-64-avx512", Arch::X86_64, "avx512", 64, 32, true},
    {"x86-64-avx2", Arch::X86_64, "avx2", 32, 16, false},
    {"x86-64-sse4", Arch::X86_64, "sse4", 16, 16, false},
    {"arm64-dot", Arch::Arm64, "dot", 16, 32, false},
    {"arm64-dot-android", Arch::Arm64, "dot", 16, 32, false, true},
    {"arm64", Arch::Arm64, "neon", 16, 32, false},
    {"arm64-android", Arch::Arm64, "neon", 16, 32, false, true},
    {"armv7", Arch::Armv7, "neon32", 16, 16, false},
    {"armv7-android", Arch::Armv7, "neon32", 16, 16, false, true},
});

// A Bifrost or Valhall thread has 64 scalar registers, and halves the resident threads past 32. Midgard has
// 16 vectors, and does so past 4. Panfrost ends a job after half a second.
constexpr auto kGpuProfiles = std::to_array<Isa>({
    {"mali-midgard", Arch::OpenCL, "", 16, 16, false, false, {1, 256, 4, false, false, 250}},
    {"mali-bifrost4", Arch::OpenCL, "", 16, 16, false, false, {4, 256, 8, false, false, 250}},
    {"mali-bifrost8", Arch::OpenCL, "", 16, 16, false, false, {8, 256, 8, false, false, 250}},
    {"mali-valhall", Arch::OpenCL, "", 16, 16, false, false, {16, 256, 8, false, false, 250}},
    {"opencl-gpu", Arch::OpenCL, "", 16, 32, false, false, {32, 256, 16, true}},
    {"opencl-cpu512", Arch::OpenCL, "", 64, 32, false, false, {1, 1024, 32, false, true}},
    {"opencl-cpu256", Arch::OpenCL, "", 32, 16, false, false, {1, 1024, 16, false, true}},
});

// For a name such as "Mali-G52 r1p0", "mali-t860" or "Immortalis-G715".
std::optional<Isa> mali_profile(std::string_view name) {
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const std::string_view family : {"mali-t", "mali-g", "immortalis-g"}) {
    const size_t start = lower.find(family);
    const int model = start == std::string::npos
                          ? 0
                          : static_cast<int>(std::strtol(&lower[start + family.size()], nullptr, 10));
    if (model <= 0) continue;
    if (family == "mali-t") return isa_named("mali-midgard");
    if (model == 31 || model == 51 || model == 71 || model == 72) return isa_named("mali-bifrost4");
    return isa_named(model == 52 || model == 76 ? "mali-bifrost8" : "mali-valhall");
  }
  return std::nullopt;
}

// The value of `-name=value`, or of `"name": "value"`; empty if there is none.
std::string_view tvm_option(std::string_view target, std::string_view name) {
  const size_t key = target.find(name);
  const size_t start =
      key == std::string_view::npos ? key : target.find_first_not_of("=:\"' [", key + name.size());
  if (start == std::string_view::npos) return {};
  return target.substr(start, target.find_first_of("\"' }", start) - start);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

std::optional<Isa> from_tvm(std::string_view target) {
  const std::string_view triple =
      tvm_option(target, target.find("mtriple") != std::string_view::npos ? "mtriple" : "-target");
  const std::string_view cpu = tvm_option(target, "mcpu");
  const char* system = triple.find("android") != std::string_view::npos ? "-android" : "";
  if (starts_with_any(triple, {"aarch64", "arm64"}))
    return isa_named(
        fmt::format("arm64{}{}", target.find("+dotprod") != std::string_view::npos ? "-dot" : "", system));
  if (starts_with_any(triple, {"armv7", "armv8l", "arm-"})) return isa_named(fmt::format("armv7{}", system));
  if (!triple.empty() && !triple.starts_with("x86_64"))
    throw InputError("--target: Hone has no code for '{}'; it knows x86-64, Arm64 and Armv7", triple);
  if (triple.empty() && (cpu.empty() || cpu == "native")) return std::nullopt;
  if (starts_with_any(cpu, {"icelake", "tigerlake", "rocketlake", "sapphirerapids", "znver4", "znver5"}))
    return isa_named("x86-64-vnni");
  if (starts_with_any(cpu, {"skylake-avx512", "skx", "cascadelake", "cooperlake", "x86-64-v4"}))
    return isa_named("x86-64-avx512");
  if (starts_with_any(cpu,
                      {"core-avx2", "haswell", "broadwell", "skylake", "alderlake", "znver", "x86-64-v3"}))
    return isa_named("x86-64-avx2");
  if (triple.empty())
    throw InputError("--target: Hone does not know -mcpu={}; add -mtriple, or name one of its own targets",
                     cpu);
  return isa_named("x86-64-sse4");
}

}  // namespace

std::span<const Isa> known_isas() {
  return kIsas;
}

std::span<const Isa> gpu_profiles() {
  return kGpuProfiles;
}

Isa gpu_profile_for(std::string_view device_name, int cpu_vector_bytes) {
  if (const std::optional<Isa> mali = mali_profile(device_name)) return *mali;
  return isa_named(cpu_vector_bytes == 0 ? "opencl-gpu"
                                         : (cpu_vector_bytes >= 64 ? "opencl-cpu512" : "opencl-cpu256"));
}

Isa isa_named(std::string_view name) {
  std::string known = "cpu, opencl, a GPU such as mali-g52";
  for (const std::span<const Isa> isas : {known_isas(), gpu_profiles()}) {
    for (const Isa& isa : isas) {
      if (isa.name == name) return isa;
      known += fmt::format(", {}", isa.name);
    }
  }
  throw InputError("unknown target '{}'; choose one of {}", name, known);
}

bool can_run(const Isa& isa, const std::vector<std::string>& features) {
  const bool is_android = std::ranges::count(features, "android") > 0;
  return std::ranges::count(features, isa.needs) > 0 &&
         (isa.arch == Arch::X86_64 || isa.is_android == is_android);
}

std::optional<Isa> parse_target(std::string_view text) {
  if (is_npu_target(text))
    throw InputError("--target {} is an NPU's, which only tasks, tune and compile take", text);
  if (const std::optional<Isa> mali = mali_profile(text)) return mali;
  if (text.empty() || text == "cpu") return std::nullopt;
  if (is_gpu_target(text))
    return starts_with_any(text, {"opencl-", "mali-"}) ? std::optional(isa_named(text)) : std::nullopt;
  for (const std::string_view gpu : {"cuda", "vulkan", "metal"}) {
    if (text.find(gpu) != std::string_view::npos)
      throw InputError("--target: Hone makes no {} code; for a GPU use --target opencl", gpu);
  }
  return text.find("llvm") != std::string_view::npos ? from_tvm(text) : isa_named(text);
}

bool is_npu_target(std::string_view text) {
  return starts_with_any(text, {"ethos", "delegate"});
}

bool is_gpu_target(std::string_view text) {
  return text.find("opencl") != std::string_view::npos || text.starts_with("mali-") || mali_profile(text);
}

Isa best_isa_for(const std::vector<std::string>& features) {
  for (const Isa& isa : kIsas) {
    if (can_run(isa, features)) return isa;
  }
  throw Failure("Hone has no target for a CPU with only [{}]; it needs SSE4.1 or NEON",
                fmt::join(features, ", "));
}

}  // namespace hone
