// Reads what Mesa's Panfrost compiler prints of a kernel. Its own summary counts each instruction once,
// whether it is in a loop or on a rare branch. The listing has the blocks, so they can be weighted.
#pragma once

#include <span>
#include <string_view>

#include "requests/library.h"

namespace hone {

// `printed` is the output under BIFROST_MESA_DEBUG=shaderdb,shaders, of which the last shader counts. `trips`
// are those of the loops at each depth. Fills in all but `gpu` and `items`. Throws Failure if it has no such
// shader.
ShaderFigures read_shader_listing(std::string_view printed, std::span<const int64_t> trips);

}  // namespace hone
