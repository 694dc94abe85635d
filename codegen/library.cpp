#include "codegen/library.h"

#include "codegen/c_source.h"
#include "codegen/toolchain.h"
#include "ir/error.h"
#include "ir/lexer.h"

namespace hone {

void validate_prefix(const std::string& prefix) {
  constexpr size_t kLongestPrefix = 100;
  if (!is_free_name(prefix) || prefix.size() > kLongestPrefix || prefix.starts_with('_')) {
    throw InputError("--name '{}' must be a C name: a letter, then up to {} letters, digits and _", prefix,
                     kLongestPrefix - 1);
  }
  for (const char* taken : {"hone", "hone_list", "hone_pool", "pthread", "sem"}) {
    if (prefix == taken)
      throw InputError("--name '{}' clashes with names that the library uses; choose another", prefix);
  }
}

KernelNames names_in_library(const std::string& prefix, int index) {
  return {fmt::format("{}_kernel{}", prefix, index), prefix + "_parallel"};
}

std::string shared_library_name(const std::string& prefix) {
  return fmt::format("lib{}.so", prefix);
}

std::map<std::string, std::string> build_library(const Library& library) {
  const std::string& prefix = library.prefix;
  std::vector objects{compile_c(driver_source(library), library.target.isa)};
  for (const LibraryEntry& entry : library.entries) objects.push_back(entry.object);
  std::vector<std::string> exported;
  for (const char* function : {"create", "destroy", "task", "pack", "run"})
    exported.push_back(fmt::format("{}_{}", prefix, function));
  return {{prefix + ".h", header_source(library)},
          {shared_library_name(prefix), link_shared(objects, shared_library_name(prefix), exported)},
          {fmt::format("lib{}.a", prefix), make_archive(objects)}};
}

}  // namespace hone
