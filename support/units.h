// Quantities as people read them.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace hone {

inline std::string format_mib(int64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

}  // namespace hone
