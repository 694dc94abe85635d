// Versions of the frontend's translation, which keep older logs useful.
#pragma once

#include <cstdint>

namespace hone {

// Which release's way a model becomes tasks. A corrected operator changes its tasks' keys, and users have
// logs with the old ones; so the frontend can still make the old tasks, whose records are then carried over.
// They are never compiled.
enum class Edition : uint8_t {
  First,  // The translation at commit ecc8004.
  Latest
};

}  // namespace hone
