// Reading the small text files under /proc and /sys. The runner has no iostreams: they would tie it to
// glibc's locales.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// Empty if the file cannot be read.
std::string text_of_file(const std::string& path);

// The parts that are not empty.
std::vector<std::string> split(std::string_view text, char separator);

// The number that the text starts with, after any blanks.
std::optional<int64_t> number_in(std::string_view text);

// The number after `key` on the line that starts with it, as in "MemFree:  1024 kB".
std::optional<int64_t> number_after(std::string_view key, std::string_view lines);

// The cores in a file that reads like "0-3,8".
std::vector<int> cores_in_file(const std::string& path);

}  // namespace hone
