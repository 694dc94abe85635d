#pragma once

#include <filesystem>

#include "db/log.h"

namespace hone {

// A log or an export of one, for reading. Throws InputError.
Log read_log(const std::filesystem::path& file);

}  // namespace hone
