#include "rpc/runner/system_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace hone {

std::string text_of_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY);
  std::string text;
  if (file < 0) return text;
  std::array<char, 4096> piece{};
  for (ssize_t got = 0; (got = read(file, piece.data(), piece.size())) > 0;) text.append(piece.data(), got);
  close(file);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
  }
  return parts;
}

std::optional<int64_t> number_in(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  int64_t number = 0;
  const bool parses = std::from_chars(text.begin(), text.end(), number).ec == std::errc();
  return parses ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> number_after(std::string_view key, std::string_view lines) {
  for (const std::string& line : split(lines, '\n')) {
    if (line.starts_with(key)) return number_in(line.substr(key.size()));
  }
  return std::nullopt;
}

std::vector<int> cores_in_file(const std::string& path) {
  std::vector<int> cores;
  for (const std::string& range : split(text_of_file(path), ',')) {
    const int64_t last = number_in(range.substr(range.find('-') + 1)).value_or(-1);
    for (int64_t core = number_in(range).value_or(0); core <= last; ++core)
      cores.push_back(static_cast<int>(core));
  }
  return cores;
}

}  // namespace hone
