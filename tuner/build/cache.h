// The cache on disk that spares repeated searches for a default schedule, and repeated builds.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "schedules/space/space.h"
#include "tuner/build/worker.h"

namespace hone {

// Keeps default schedules and kernels' objects in a folder, under a hash of all that they depend on, this
// very program included. It never changes a result: an entry that is damaged or cannot be written only costs
// time. Any number of threads and processes may share one.
class BuildCache {
 public:
  BuildCache() = default;  // Keeps nothing.
  explicit BuildCache(std::filesystem::path folder);

  // As space.default_schedule(), which is called only on a miss.
  ScheduledTask default_schedule(Space& space) const;

  // Jobs with the same instruction set, schedule and task have one entry.
  std::optional<std::string> object_of(const BuildJob& job) const;
  void keep_object(const BuildJob& job, std::string_view object) const;

  // Removes the entries that were used longest ago, down to a fixed size.
  void trim() const;

 private:
  std::filesystem::path file_for(std::string_view question) const;
  std::optional<std::string> find(std::string_view question) const;
  void keep(std::string_view question, std::string_view answer) const;

  std::filesystem::path folder_;
  std::string program_;
};

}  // namespace hone
