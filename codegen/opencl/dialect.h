// The gap between the IR that Hone builds and what Halide can print as OpenCL C.
#pragma once

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"

namespace hone {

// A work item's code finds a buffer this many bytes into the memory that its pointer names.
inline std::string offset_variable(int buffer) {
  return buffer_variable(buffer) + "_offset";
}

// Is always 0, which the driver's compiler does not know.
constexpr const char* kHiddenZero = "zero";

struct OpenClCode {
  Stmt code;
  std::string macros;  // Those that it calls, beyond the ones of opencl_prelude(). They may be defined again.
};

// Turns strict floats, multiply-adds, shuffles and all accesses to global memory into plain operators and
// calls of macros. Halide prints each operation as a statement of its own, and OpenCL fuses only within one.
OpenClCode in_opencl_dialect(const Stmt& code, const PlannedNest& planned,
                             const std::vector<Buffer>& buffers);

}  // namespace hone
