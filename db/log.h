#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/records.h"
#include "support/cleanup.h"

namespace SQLite {
class Database;
}

namespace hone {

// Best records and failures always stay, unless their device goes.
struct Pruning {
  int64_t trials_kept = 0;  // The fastest, for each subject in each setting.
  std::vector<Device> devices_dropped;
  bool is_dry_run = false;
};

using LineSink = std::function<void(std::string_view)>;

// The tuning log: one SQLite file, which several processes may read and write at once. Each write is
// committed before it returns. A file that is no log throws InputError and is left as it was; a failed write
// throws Failure.
class Log {
 public:
  enum class Mode : uint8_t { Read, Write };  // Writing creates the file if need be.
  enum class Extent : uint8_t { Whole, BestOnly };

  Log(const std::filesystem::path& file, Mode mode);
  Log(Log&& other) noexcept;
  Log& operator=(Log&& other) noexcept;
  ~Log();

  // Stores the setting and its device, and gives it back with the device's name in this log. A device without
  // a name keeps the one it has here, or gets one from its CPU. Peak rates of 0 leave the stored ones.
  Setting add_setting(Setting setting);
  void add_trial(const Subject& subject, const Setting& setting, const Trial& trial);
  void add_final_round(const Subject& subject, const Setting& setting, const FinalRound& round);

  std::vector<Setting> settings() const;

  // Those that have a best record in the setting, oldest first.
  std::vector<Subject> subjects(const Setting& setting) const;

  // Also those that have only trials, by name.
  std::vector<Subject> tried_subjects(const Setting& setting) const;

  // The latest `limit`, oldest first.
  std::vector<Trial> trials(const std::string& key, const Setting& setting, int64_t limit = INT64_MAX) const;
  std::map<Status, int64_t> trial_counts(const std::string& key, const Setting& setting) const;
  int64_t total_trials() const;

  // Oldest first, without their entrants.
  std::vector<FinalRound> final_rounds(const std::string& key, const Setting& setting) const;

  // The latest of those; after a merge, the latest of the log that had gained most on the default.
  std::optional<FinalRound> best(const std::string& key, const Setting& setting) const;

  // Adds the rows that this log lacks, all or none. What a log gives depends only on the set of logs that
  // were merged into it, not on their order or number.
  RowCounts merge(std::span<const Log> others);

  // JSON Lines in ASCII, in an order that depends only on the rows.
  RowCounts export_lines(Extent extent, const LineSink& write) const;

  // A temporary log with the rows of an export. `read` gives each line to its argument.
  static Log from_export(const std::string& file, const std::function<void(const LineSink&)>& read);

  // Gives what was removed, or would be.
  RowCounts prune(const Pruning& pruning);

  static int format();

 private:
  explicit Log(std::string label);  // A temporary one.

  std::vector<Subject> select_subjects(const Setting& setting, const std::string& clauses) const;
  template <typename Action>
  auto guarded(const Action& action) const;
  // Within the caller's transaction.
  template <typename... Values>
  void add_row(const std::string& table, const Subject& subject, const Setting& setting,
               const Values&... values);

  std::string file_;
  std::unique_ptr<Cleanup> cleanup_;
  std::unique_ptr<SQLite::Database> database_;
  std::string run_;
  int64_t rows_written_ = 0;
};

// Undoes a write that its process left unfinished, so that the log is one file again. If it cannot, the next
// command that opens the log does.
void roll_back(const std::filesystem::path& file) noexcept;

}  // namespace hone
