// A task list as a library with a C header (docs/deploying.md).
#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/kernel.h"
#include "ir/target.h"
#include "ir/task.h"

namespace hone {

struct LibraryEntry {
  int index = 0;
  Task task;
  MemoryNeeds memory;
  std::string object;  // From compile_kernel() with names_in_library().
};

struct Library {
  std::string prefix;  // Of its files and symbols.
  Target target;
  std::vector<LibraryEntry> entries;  // By rising index.
};

// Throws InputError unless the prefix makes valid C names that are not the runtime's.
void validate_prefix(const std::string& prefix);

KernelNames names_in_library(const std::string& prefix, int index);

std::string shared_library_name(const std::string& prefix);

// The header and the shared and static libraries, by file name.
std::map<std::string, std::string> build_library(const Library& library);

}  // namespace hone
