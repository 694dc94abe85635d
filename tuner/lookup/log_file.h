#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>

#include "db/log.h"

namespace hone {

// A log or an export of one, for reading. Throws InputError.
Log read_log(const std::filesystem::path& file);

// Likewise; `name` is for messages.
Log read_export(std::istream& stream, const std::string& name);

}  // namespace hone
