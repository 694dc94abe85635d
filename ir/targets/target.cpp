#include "ir/targets/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <cstdlib>
#include <regex>
#include "support/error.h"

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

// A driver from before a GPU's launch knows it only by a code name, as an RK3588's calls its G610
// "Mali-LODX". All that are not listed are of Valhall or later.
std::string_view profile_of_code_name(std::string_view code) {
  if (code == "tmix" || code == "thex" || code == "tsix" || code == "tdvx") return "mali-bifrost4";
  return code == "tnox" || code == "tgox" ? "mali-bifrost8" : "mali-valhall";
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::span<const Isa> known_isas() {
  return kIsas;
}

std::span<const Isa> gpu_profiles() {
  return kGpuProfiles;
}

std::optional<Isa> mali_profile(std::string_view name) {
  static const std::regex form(
      R"((?:^|[^a-z0-9])(?:mali|immortalis)-(?:([tg])(\d{1,4})|([tl][a-z]{2}x))(?![a-z]{3}))");
  const std::string lower = lower_case(name);
  std::smatch part;
  if (!std::regex_search(lower, part, form)) return std::nullopt;
  if (part[3].matched) return isa_named(profile_of_code_name(part.str(3)));
  if (part[1] == "t") return isa_named("mali-midgard");
  const int model = std::stoi(part[2]);
  if (model == 31 || model == 51 || model == 71 || model == 72) return isa_named("mali-bifrost4");
  return isa_named(model == 52 || model == 76 ? "mali-bifrost8" : "mali-valhall");
}

Isa gpu_profile_for(std::string_view device_name, int cpu_vector_bytes) {
  if (const std::optional<Isa> mali = mali_profile(device_name)) return *mali;
  return isa_named(cpu_vector_bytes == 0 ? "opencl-gpu"
                                         : (cpu_vector_bytes >= 64 ? "opencl-cpu512" : "opencl-cpu256"));
}

Isa isa_named(std::string_view name) {
  for (const std::span<const Isa> isas : {known_isas(), gpu_profiles()}) {
    for (const Isa& isa : isas) {
      if (isa.name == name) return isa;
    }
  }
  throw InputError(
      "unknown target '{}'; choose cpu, opencl, or another that `hone targets` lists, such as x86-64-avx2, "
      "arm64 or pi5",
      name);
}

bool can_run(const Isa& isa, const std::vector<std::string>& features) {
  const bool is_android = std::ranges::count(features, "android") > 0;
  return std::ranges::count(features, isa.needs) > 0 &&
         (isa.arch == Arch::X86_64 || isa.is_android == is_android);
}

std::vector<std::string> features_for(const Isa& isa) {
  // The later rows of an architecture are what the earlier ones build on.
  std::vector<std::string> features;
  for (const Isa& other : std::span(std::ranges::find(kIsas, isa.name, &Isa::name), kIsas.end())) {
    if (other.arch == isa.arch && other.is_android == isa.is_android) features.emplace_back(other.needs);
  }
  if (isa.is_android) features.emplace_back("android");
  return features;
}

Isa best_isa_for(const std::vector<std::string>& features) {
  for (const Isa& isa : kIsas) {
    if (can_run(isa, features)) return isa;
  }
  throw Failure("Hone has no target for a CPU with only [{}]; it needs SSE4.1 or NEON",
                fmt::join(features, ", "));
}

}  // namespace hone
