// Looking into tuning logs, and their upkeep. A log that is only read may also be an export.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/records.h"

namespace hone {

std::vector<Setting> settings_in(const std::string& log);

// An empty field chooses all.
struct LogQuery {
  std::string log;
  std::string tasks;  // Numbers as a summary gives them, a name, or the start of a key.
  std::string device_name;
  std::string target;
  std::optional<int> threads;
};

constexpr size_t kLeastKeyDigits = 8;

struct SubjectSummary {
  int index = 0;  // Counted through the whole log, by name.
  Subject subject;
  std::optional<FinalRound> best;
  bool is_stale = false;  // That was timed with another version of the code generator.
  std::map<Status, int64_t> trial_counts;
  // A few of each, and only if tasks were chosen.
  std::vector<Trial> fastest;
  std::vector<Trial> latest_failures;
};

struct SettingSummary {
  Setting setting;
  std::vector<SubjectSummary> subjects;
};

struct LogSummary {
  int format = 0;
  int64_t trials = 0;
  std::vector<SettingSummary> settings;
};

LogSummary summarize_log(const LogQuery& query);

struct LogChange {
  RowCounts rows;      // Added or removed.
  int64_t trials = 0;  // That the log now has.
};

struct MergeRequest {
  std::string log;                  // Made if it is missing.
  std::vector<std::string> others;  // "-" is an export on standard input.
};

// A bad input leaves the log as it was.
LogChange merge_logs(const MergeRequest& request);

struct PruneRequest {
  std::string log;
  int64_t trials_kept = 32;  // The fastest, of each task in each setting.
  std::vector<std::string> dropped_devices;
  bool is_dry_run = false;
};

LogChange prune_log(const PruneRequest& request);

// The log is locked while `write` takes its lines.
RowCounts export_log(const std::string& log, bool is_best_only,
                     const std::function<void(std::string_view)>& write);

// Undoes a write that an interrupted process left unfinished.
void recover_log(const std::string& log) noexcept;

}  // namespace hone
