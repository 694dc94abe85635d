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
  std::string object;  // From compile_kernel(), with the symbols of names_in_library().
};

struct Library {
  std::string prefix;  // Of its files and symbols.
  Target target;
  bool is_freestanding = false;       // For a model only.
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

// What the compiled model's own function of that name gives.
int64_t arena_bytes(const Library& library, const Model& model, int threads);

}  // namespace hone
