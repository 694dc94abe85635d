#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/records.h"

namespace SQLite {
class Database;
}

namespace hone {

// The tuning log: one SQLite file, which several processes may read and write at once. Each write is
// committed before it returns. A file that is no log throws InputError and is left as it was; a failed write
// throws Failure.
class Log {
 public:
  enum class Mode : uint8_t { Read, Write };  // Writing creates the file if need be.

  Log(const std::filesystem::path& file, Mode mode);
  ~Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  // Stores the setting and its device, and gives it back with the device's name in this log. A device without
  // a name keeps the one it has here, or gets one from its CPU. Peak rates of 0 leave the stored ones.
  Setting add_setting(Setting setting);
  void add_trial(const Subject& subject, const Setting& setting, const Trial& trial);
  void add_final_round(const Subject& subject, const Setting& setting, const FinalRound& round);

  std::vector<Setting> settings() const;

  // Those that have a best record in the setting, oldest first.
  std::vector<Subject> subjects(const Setting& setting) const;

  // The latest `limit`, oldest first.
  std::vector<Trial> trials(const std::string& key, const Setting& setting, int64_t limit = INT64_MAX) const;
  std::map<Status, int64_t> trial_counts(const std::string& key, const Setting& setting) const;
  int64_t total_trials() const;

  // The latest final round, without its entrants.
  std::optional<FinalRound> best(const std::string& key, const Setting& setting) const;

  static int format();

 private:
  template <typename Action>
  auto guarded(const Action& action) const;
  template <typename... Values>
  void add_row(const std::string& table, const Subject& subject, const Setting& setting,
               const Values&... values);

  std::string file_;
  std::unique_ptr<SQLite::Database> database_;
  std::string run_;
  int64_t rows_written_ = 0;
};

}  // namespace hone
