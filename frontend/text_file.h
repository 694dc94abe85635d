// Reads the user's files within a size limit, and cleans up text that was pasted or saved in another
// encoding.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace hone {

// A whole file or pipe. Throws InputError if it cannot be read or holds more than `max_bytes`.
std::string read_input_file(const std::filesystem::path& file, int64_t max_bytes);

constexpr std::string_view kLfsSignature = "version https://git-lfs";

// Throws InputError if a file that starts with these bytes only stands for one that Git has not fetched.
void refuse_lfs_pointer(std::string_view start, std::string_view file);

// UTF-8 with '\n' line ends, and without the look-alike spaces, quotes and dashes that browsers and word
// processors put in. A byte order mark selects another Unicode encoding.
std::string decode_text(std::string_view bytes);

// Calls `take` with each line, decoded as by decode_text() and without its line end. The stream may have any
// size, but a line at most 64 MiB. Throws InputError, which names the stream as `file`.
void for_each_line(std::istream& stream, const std::filesystem::path& file,
                   const std::function<void(std::string_view)>& take);

}  // namespace hone
