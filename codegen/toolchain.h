// LLVM's own programs, which link and compile for every target without a sysroot. All of these throw Failure.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/target.h"
#include "ir/work_folder.h"

namespace hone {

// File contents by name.
using Files = std::map<std::string, std::string>;

// Compiles C that may include the runtime's files and `others`, for any CPU of the instruction set's
// architecture.
std::string compile_c(std::string_view source, const Isa& isa, const Files& others = {});

// The object with other names for those of these symbols that it has. All others that it defines become
// local.
std::string rename_symbols(std::string_view object, const std::map<std::string, std::string>& new_names);

// A shared object that exports only the given symbols.
std::string link_shared(const std::vector<std::string>& objects, const std::string& soname,
                        const std::vector<std::string>& exported);

std::string disassemble(std::string_view object);
std::string combine_objects(const std::vector<std::string>& objects);
std::string make_archive(const std::vector<std::string>& objects);

}  // namespace hone
