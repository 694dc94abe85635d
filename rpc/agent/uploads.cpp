#include "rpc/agent/uploads.h"

#include <fstream>
#include <map>
#include <sstream>

#include "support/error.h"
#include "support/hash.h"

namespace hone {

namespace fs = std::filesystem;

Uploads::Uploads(fs::path folder, uint64_t most_bytes) : folder_(std::move(folder)), most_bytes_(most_bytes) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error)
    throw InputError("cannot make the folder {}: {}; name another with --folder", folder_.string(),
                     error.message());
  trim_to(0);
}

Uploads::~Uploads() {
  trim_to(0);
}

bool Uploads::is_valid_name(std::string_view name) {
  return name.size() == to_string(Hash()).size() &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<std::string> Uploads::find(const std::string& name) {
  if (!is_valid_name(name)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  std::string bytes =
      (std::ostringstream() << std::ifstream(folder_ / (name + ".upload"), std::ios::binary).rdbuf()).str();
  return to_string(hash_of(bytes)) == name ? std::optional(std::move(bytes)) : std::nullopt;
}

bool Uploads::keep(const std::string& name, std::string_view bytes) {
  if (to_string(hash_of(bytes)) != name) return false;
  const std::scoped_lock lock(mutex_);
  trim_to(most_bytes_ - std::min<uint64_t>(bytes.size(), most_bytes_));
  std::ofstream(folder_ / (name + ".upload"), std::ios::binary) << bytes;
  return true;
}

void Uploads::trim_to(uint64_t bytes) const {
  std::error_code error;
  std::multimap<fs::file_time_type, fs::directory_entry, std::greater<>> newest_first;
  for (fs::directory_iterator entry(folder_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().extension() == ".upload" && is_valid_name(entry->path().stem().string()))
      newest_first.emplace(entry->last_write_time(error), *entry);
  }
  uint64_t total = 0;
  for (const auto& [time, entry] : newest_first) {
    total += entry.file_size(error);
    if (total >= bytes) fs::remove(entry, error);
  }
}

}  // namespace hone
