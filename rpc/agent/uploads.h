// The agent's cache of large requests.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>

namespace hone {

// Large requests, such as a model's library, kept by their hash so that a client need not send them again.
// The folder is emptied of them at both ends of this object's life, and the oldest make room for new ones.
// Threads may share it.
class Uploads {
 public:
  // Throws InputError if the folder cannot be made.
  Uploads(std::filesystem::path folder, uint64_t most_bytes);
  ~Uploads();
  Uploads(const Uploads&) = delete;
  Uploads& operator=(const Uploads&) = delete;

  // Whether it is a hash. No other name is ever joined to the folder.
  static bool is_valid_name(std::string_view name);

  // Nothing if the file is absent, or no longer has that hash.
  std::optional<std::string> find(const std::string& name);
  // False if the bytes do not have that hash.
  bool keep(const std::string& name, std::string_view bytes);

 private:
  void trim_to(uint64_t bytes) const;

  std::filesystem::path folder_;
  uint64_t most_bytes_;
  std::mutex mutex_;
};

}  // namespace hone
