#include "ir/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ir/error.h"

namespace hone {
namespace {

constexpr auto kIsas = std::to_array<Isa>({
    {"x86-64-avx512", Arch::X86_64, "avx512", 64, 32, true},
    {"x86-64-avx2", Arch::X86_64, "avx2", 32, 16, false},
    {"x86-64-sse4", Arch::X86_64, "sse4", 16, 16, false},
    {"arm64", Arch::Arm64, "neon", 16, 32, false},
    {"arm64-android", Arch::Arm64, "neon", 16, 32, false, true},
    {"armv7", Arch::Armv7, "neon32", 16, 16, false},
    {"armv7-android", Arch::Armv7, "neon32", 16, 16, false, true},
});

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
  if (starts_with_any(triple, {"aarch64", "arm64"})) return isa_named(fmt::format("arm64{}", system));
  if (starts_with_any(triple, {"armv7", "armv8l", "arm-"})) return isa_named(fmt::format("armv7{}", system));
  if (!triple.empty() && !triple.starts_with("x86_64"))
    throw InputError("--target: Hone has no code for '{}'; it knows x86-64, Arm64 and Armv7", triple);
  if (triple.empty() && (cpu.empty() || cpu == "native")) return std::nullopt;
  if (starts_with_any(cpu, {"skylake-avx512", "skx", "cascadelake", "cooperlake", "icelake", "tigerlake",
                            "rocketlake", "sapphirerapids", "znver4", "znver5", "x86-64-v4"})) {
    return isa_named("x86-64-avx512");
  }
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

Isa isa_named(std::string_view name) {
  std::string known = "cpu";
  for (const Isa& isa : kIsas) {
    if (isa.name == name) return isa;
    known += fmt::format(", {}", isa.name);
  }
  throw InputError("unknown target '{}'; choose one of {}", name, known);
}

bool can_run(const Isa& isa, const std::vector<std::string>& features) {
  const bool is_android = std::ranges::count(features, "android") > 0;
  return std::ranges::count(features, isa.needs) > 0 &&
         (isa.arch == Arch::X86_64 || isa.is_android == is_android);
}

std::optional<Isa> parse_target(std::string_view text) {
  if (text == "cpu") return std::nullopt;
  for (const std::string_view gpu : {"opencl", "cuda", "vulkan", "metal"}) {
    if (text.find(gpu) != std::string_view::npos)
      throw InputError(
          "--target: this Hone makes CPU code, not {}; give the host's target, which starts with llvm", gpu);
  }
  return text.find("llvm") != std::string_view::npos ? from_tvm(text) : isa_named(text);
}

Isa best_isa_for(const std::vector<std::string>& features) {
  for (const Isa& isa : kIsas) {
    if (can_run(isa, features)) return isa;
  }
  throw Failure("Hone has no target for a CPU with only [{}]; it needs SSE4.1 or NEON",
                fmt::join(features, ", "));
}

}  // namespace hone
