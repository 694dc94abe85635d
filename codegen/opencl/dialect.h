// The gap between the IR that Hone builds and what Halide can print as OpenCL C.
#pragma once

#include "codegen/tiles/halide_ir.h"
#include "schedules/program.h"

namespace hone {

// Turns strict floats, multiply-adds, shuffles and accesses to halves into plain operators and calls of the
// macros of opencl_prelude(). Halide prints each operation as a statement of its own, and OpenCL fuses only
// within one.
Stmt in_opencl_dialect(const Stmt& code, const std::vector<Buffer>& buffers);

}  // namespace hone
