// A kernel plan as OpenCL C, which runtime/gpu_launch.h launches.
#pragma once

#include <string>

#include "schedules/plan.h"

namespace hone {

// What a program starts with, once. Without `packs`, the kernels that pack constants are left out.
std::string opencl_prelude(bool packs);

// Kernels take each of their places to start at a multiple of this, unless opencl_alignment(false) comes
// before them.
constexpr int64_t kOpenClAlignmentBytes = 16;
std::string opencl_alignment(bool is_aligned);

// Where a buffer of global memory lies, among the places of compile_opencl().
struct BufferPlace {
  int64_t number = 0;
  int64_t offset_bytes = 0;
};
BufferPlace place_of(const KernelPlan& plan, const Buffer& buffer);

// The trips of the loops around a whole tile's innermost step, outermost first.
std::vector<int64_t> loop_trips(const PlannedNest& planned);

// The name of the kernel for plan.pack[number] or plan.run[number].
std::string opencl_kernel_name(std::string_view prefix, bool packs, size_t number);
constexpr std::string_view kOpenClPrefix = "kernel";

// One kernel for each nest, to be launched in order and to follow opencl_prelude(). Each takes a pointer for
// every place, and then a byte offset for every place. The places are the task's inputs, its outputs, its
// packed constants and its scratch. Equal arguments give equal text. Throws Failure.
std::string compile_opencl(const KernelPlan& plan);

// That text with another prefix, so that several tasks make one program.
std::string with_opencl_prefix(const std::string& source, std::string_view prefix);

}  // namespace hone
