#include "tuner/build/cache.h"

#include <fstream>
#include <map>
#include <sstream>

#include "ir/text/printer.h"
#include "support/error.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMostBytes = uintmax_t{256} << 20;
constexpr size_t kHashDigits = 32;
constexpr const char* kExtension = ".hone-cache";

std::string contents_of(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
}

std::string question_for(const BuildJob& job) {
  return fmt::format("object\n{}\n{}\n{}", job.isa, job.schedule, job.task);
}

}  // namespace

BuildCache::BuildCache(fs::path folder)
    : folder_(std::move(folder)), program_(to_string(hash_of(contents_of("/proc/self/exe")))) {}

// A question is the text of all that an entry depends on. The program's own hash is part of the name, so no
// other build of Hone finds the entry.
fs::path BuildCache::file_for(std::string_view question) const {
  return folder_ / (to_string(hash_of(fmt::format("{}{}", program_, question))) + kExtension);
}

// An entry starts with the hash of the rest, so one that is half written counts as absent.
std::optional<std::string> BuildCache::find(std::string_view question) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path file = file_for(question);
  const std::string entry = contents_of(file);
  std::string answer = entry.substr(std::min(kHashDigits, entry.size()));
  if (!entry.starts_with(to_string(hash_of(answer)))) return std::nullopt;
  std::error_code ignored;
  // trim() goes by this time, so a hit counts as a use.
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
  return answer;
}

void BuildCache::keep(std::string_view question, std::string_view answer) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  std::ofstream(file_for(question), std::ios::binary) << to_string(hash_of(answer)) << answer;
}

ScheduledTask BuildCache::default_schedule(Space& space) const {
  const Target& target = space.target();
  const std::string question =
      fmt::format("default\n{} {} {} {} {}\n{}", target.isa.name, target.core.name, target.threads,
                  target.l1_bytes, target.l2_bytes, canonical_text(space.task()));
  if (const std::optional<std::string> text = find(question)) {
    if (std::optional<ScheduledTask> known = logged_schedule(space, *text)) return *std::move(known);
  }
  ScheduledTask found = space.default_schedule();
  keep(question, to_text(found.schedule()));
  return found;
}

std::optional<std::string> BuildCache::object_of(const BuildJob& job) const {
  return find(question_for(job));
}

void BuildCache::keep_object(const BuildJob& job, std::string_view object) const {
  keep(question_for(job), object);
}

void BuildCache::trim() const {
  std::error_code error;
  std::multimap<fs::file_time_type, fs::directory_entry, std::greater<>> newest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    if (entry.path().extension() == kExtension) newest_first.emplace(entry.last_write_time(error), entry);
  }
  uintmax_t total = 0;
  for (const auto& [time, entry] : newest_first) {
    const uintmax_t bytes = entry.file_size(error);
    total += error ? 0 : bytes;
    if (total > kMostBytes) fs::remove(entry, error);
  }
}

}  // namespace hone
