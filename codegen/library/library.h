// A task list or a model as a library with a C header (docs/deploying.md).
#pragma once

#include <string>
#include <vector>

#include "codegen/toolchain.h"
#include "ir/model.h"
#include "schedules/plan.h"

namespace hone {

struct LibraryEntry {
  int index = 0;
  Task task;
  KernelPlan plan;
  std::string
      object;  // From compile_kernel(), with the symbols of names_in_library(); or from compile_opencl().
};

struct Library {
  std::string prefix;  // Of its files and symbols.
  Target target;
  bool is_freestanding = false;       // For a model only.
  Isa host;                           // Of the CPU that calls it: the target's own, unless that is OpenCL.
  double max_launch_ms = 0;           // For OpenCL; 0 is no limit.
  std::vector<LibraryEntry> entries;  // By rising index; for a model, all of its tasks.
};

inline int default_threads(const Library& library) {
  return library.is_freestanding ? 1 : library.target.threads;
}

// Throws InputError unless the prefix makes valid C names that are not the runtime's.
void validate_prefix(const std::string& prefix);

// What the symbols of a task's kernel are renamed to.
std::map<std::string, std::string> names_in_library(const Library& library, int index);
std::string shared_library_name(const std::string& prefix);

// Both give the header, the shared and static libraries and a CMake package.
Files build_list_library(const Library& library);
Files build_model_library(const Library& library, const Model& model);

// For people: the OpenCL source, or each kernel's assembly.
Files readable_code(const Library& library);

// What the compiled model's own function of that name gives; for OpenCL, the size of the arena on the device.
int64_t arena_bytes(const Library& library, const Model& model, int threads);

}  // namespace hone
