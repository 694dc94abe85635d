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
});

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

Isa best_isa_for(const std::vector<std::string>& features) {
  for (const Isa& isa : kIsas) {
    if (std::ranges::count(features, isa.needs) > 0) return isa;
  }
  throw Failure("Hone has no target for a CPU with only [{}]; it needs SSE4.1 or NEON",
                fmt::join(features, ", "));
}

}  // namespace hone
