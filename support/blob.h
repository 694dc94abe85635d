// The contents of a file. What a program wrote stays on the disk, so that a model's weights pass from the
// compiler to the linker to the user's folder without being held in memory.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "support/work_folder.h"

namespace hone {

// Cheap to copy once it is on the disk. All of these throw Failure.
class Blob {
 public:
  Blob(std::string bytes = {}) : bytes_(std::move(bytes)) {}  // NOLINT(google-explicit-constructor)
  // A file in `folder`, which lives for as long as any blob in it does.
  Blob(std::shared_ptr<const WorkFolder> folder, std::string_view name)
      : folder_(std::move(folder)), file_(folder_->path() / name) {}

  std::string bytes() const;
  int64_t size() const;

  // Writes a copy, over any file that is there.
  void put_at(const std::filesystem::path& file) const;

 private:
  std::string bytes_;
  std::shared_ptr<const WorkFolder> folder_;
  std::filesystem::path file_;
};

// File contents by name.
using Files = std::map<std::string, Blob>;

}  // namespace hone
