#include "tuner/lookup/log_file.h"

#include <fstream>

#include "frontend/text_file.h"

namespace hone {
namespace {

// What is missing or empty is left to the log, unless its name says that an export has failed.
bool is_export(const std::filesystem::path& file) {
  constexpr std::string_view kSqliteSignature = "SQLite format 3";
  if (!std::filesystem::is_regular_file(file)) return std::filesystem::is_fifo(file);
  std::string start(kSqliteSignature.size(), '\0');
  const bool is_empty =
      std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start)).gcount() == 0;
  return is_empty ? file.extension() == ".jsonl" : start != kSqliteSignature;
}

}  // namespace

Log read_export(std::istream& stream, const std::string& name) {
  return Log::from_export(name, [&](const LineSink& take) { for_each_line(stream, name, take); });
}

Log read_log(const std::filesystem::path& file) {
  if (!is_export(file)) return {file, Log::Mode::Read};
  std::ifstream stream(file, std::ios::binary);
  return read_export(stream, file);
}

}  // namespace hone
