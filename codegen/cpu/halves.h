// Buffers of halves or bfloats on a CPU. Tiles compute in floats, and know nothing of how a buffer holds
// them.
#pragma once

#include "codegen/tiles/halide_ir.h"
#include "schedules/program.h"

namespace hone {

// Converts each load from such a buffer, and each store to one. A value that is widened only to be narrowed
// again, as the factors of a sum in half precision are, stays narrow.
Stmt with_half_buffers(const Stmt& code, const std::vector<Buffer>& buffers);

}  // namespace hone
