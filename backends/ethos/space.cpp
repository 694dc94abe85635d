#include "backends/ethos/space.h"

namespace hone {
namespace {

constexpr int64_t kFinestDivision = 16;

// The empty one is the default. A dedicated SRAM is only a cache, so it needs DRAM behind it.
std::vector<std::string> memory_modes(const Vela& vela) {
  std::vector<std::string> modes{""};
  if (!vela.setup().memory_mode.empty()) return modes;
  const VelaResult& usual = vela.defaults();
  for (const char* mode : {"Shared_Sram", "Dedicated_Sram", "Sram_Only"}) {
    const bool needs_dram = std::string_view(mode).starts_with("Dedicated");
    if (!usual.memory_mode.starts_with(mode) && (!needs_dram || usual.dram_bytes > 0))
      modes.emplace_back(mode);
  }
  return modes;
}

}  // namespace

std::vector<VelaOptions> opening_options(const Vela& vela, int64_t sram_limit_bytes) {
  std::vector<VelaOptions> options{{.arena_cache_bytes = sram_limit_bytes}};
  if (sram_limit_bytes > 0) options.emplace_back();
  for (const std::string& mode : memory_modes(vela)) options.push_back({mode, "Size"});
  return options;
}

std::vector<VelaOptions> further_options(const Vela& vela, int64_t sram_limit_bytes) {
  const std::vector<std::string> modes = memory_modes(vela);
  const int64_t top = sram_limit_bytes > 0 ? sram_limit_bytes : vela.defaults().sram_bytes;
  std::vector<VelaOptions> options;
  for (const std::string& mode : modes) options.insert(options.end(), {{mode, "", top}, {mode}});
  for (int64_t parts = 2; parts <= kFinestDivision; parts *= 2) {
    for (int64_t taken = parts - 1; taken > 0; taken -= 2) {
      for (const std::string& mode : modes) {
        // With the weights in SRAM there is little for a schedule to hide.
        if (mode != "Sram_Only" || parts <= 4) options.push_back({mode, "", top * taken / parts});
      }
    }
  }
  return options;
}

std::vector<VelaOptions> options_near(const VelaOptions& best, int64_t sram_bytes) {
  std::vector<VelaOptions> options{best};
  options[0].allocator = "Greedy";
  const int64_t centre = best.arena_cache_bytes > 0 ? best.arena_cache_bytes : sram_bytes;
  for (const int64_t sixty_fourths : {-1, 1, -2, 2, -3, 3})
    options.push_back({best.memory_mode, "", centre + centre * sixty_fourths / 64});
  return options;
}

}  // namespace hone
