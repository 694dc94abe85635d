// Writing what -o names. A bad path throws InputError, and a failed write Failure.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>

#include "support/blob.h"

namespace hone {

// Makes the folder that -o names, with its parents.
void make_output_folder(const std::string& folder);

// Each file is renamed into place, so a program that has an old library mapped is not disturbed. All are
// written before the first is renamed, so a failed write leaves the old files as they were.
void write_folder(const std::filesystem::path& folder, const Files& files);

// The same for one file, which `write` fills. If it throws, the old one stays.
void write_in_place(const std::filesystem::path& file, const std::function<void(std::ostream&)>& write);

// Throws InputError if both paths lead to one file, so that a slip of the keyboard does not replace what a
// command reads.
void require_other_file(const std::string& output, const std::string& input);

}  // namespace hone
