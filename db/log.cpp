#include "db/log.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include "db/description.h"
#include "db/schema.h"
#include "db/sql.h"

namespace hone {
namespace {

using nlohmann::json;

constexpr int kWaitForOthersMs = 60'000;

// With the parameters ?1 to ?5: a subject's key, a device's identity, a target, a thread count and an
// accelerator.
constexpr const char* kSubjectId = "(SELECT id FROM subjects WHERE key = ?1)";
constexpr const char* kSettingId =
    "(SELECT id FROM settings WHERE device = (SELECT id FROM devices WHERE identity = ?2) AND target = ?3 "
    "AND threads = ?4 AND accelerator = ?5)";

// In `sql`, {subject} and {setting} stand for their ids. Further parameters start at ?6.
template <typename... Values>
SQLite::Statement prepare_about(SQLite::Database& database, const std::string& key, const Setting& setting,
                                const std::string& sql, const Values&... values) {
  return prepare(
      database,
      fmt::format(fmt::runtime(sql), fmt::arg("subject", kSubjectId), fmt::arg("setting", kSettingId)), key,
      identity_of(setting.device), setting.target, setting.threads, setting.accelerator, values...);
}

SQLite::Statement first_rows(SQLite::Database& database, const std::string& key, const Setting& setting,
                             const std::string& order, int64_t limit, const std::string& columns_and_table) {
  return prepare_about(database, key, setting,
                       "SELECT " + columns_and_table +
                           " WHERE setting = {setting} AND subject = {subject} ORDER BY " + order +
                           " LIMIT ?6",
                       limit);
}

std::vector<FinalRound> first_final_rounds(SQLite::Database& database, const std::string& key,
                                           const Setting& setting, const std::string& order, int64_t limit) {
  std::vector<FinalRound> found;
  auto row = first_rows(database, key, setting, order, limit,
                        "winner, winner_ms, default_ms, generator, weight, details, run, created_unix_ms "
                        "FROM final_rounds");
  while (row.executeStep()) {
    found.push_back({row.getColumn(0),
                     row.getColumn(1),
                     row.getColumn(2),
                     row.getColumn(3),
                     {},
                     row.getColumn(4),
                     row.getColumn(5),
                     {row.getColumn(6), row.getColumn(7)}});
  }
  return found;
}

// By identity. Merged logs may give two devices one name, and then each gets a suffix.
std::map<std::string, Device> devices_in(SQLite::Database& database) {
  std::map<std::string, Device> devices;
  std::map<std::string, int> bearers;
  for (auto row = prepare(database, "SELECT identity, name, description FROM devices"); row.executeStep();) {
    Device& device = devices[row.getColumn(0)] = device_described(json::parse(row.getColumn(2).getString()));
    device.name = row.getColumn(1).getString();
    if (device.name.empty()) device.name = name_from_cpu(device.cpu_model);
    ++bearers[device.name];
  }
  for (auto& [identity, device] : devices) {
    if (bearers[device.name] > 1) device.name += fmt::format("-{:.6}", identity);
  }
  return devices;
}

int64_t unix_ms() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace

// The rollback journal is kept over WAL so that a log at rest is one file, which can be copied or read
// anywhere.
Log::Log(const std::filesystem::path& file, Mode mode) : file_(file) {
  if (file.empty() || (mode == Mode::Read && !std::filesystem::exists(file))) {
    throw InputError("{}: no such log; `hone tune --log` makes one", file_);
  }
  if (mode == Mode::Write) cleanup_ = std::make_unique<Cleanup>(Cleanup::Kind::Log, file);
  std::random_device entropy;
  run_ = fmt::format("{:08x}{:08x}{:08x}", entropy(), entropy(), entropy());
  guarded([&] {
    // A reader opens for writing too, where it may: after a kill -9 it has to roll the last write back.
    const int flags = SQLite::OPEN_READWRITE | (mode == Mode::Write ? SQLite::OPEN_CREATE : 0);
    database_ =
        std::make_unique<SQLite::Database>(std::filesystem::absolute(file).string(), flags, kWaitForOthersMs);
    // SQLite takes a file of one byte for an empty database.
    if (std::filesystem::file_size(file) == 1) throw SQLite::Exception("", SQLITE_NOTADB);
    if (mode == Mode::Write) {
      SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
      if (!has_schema(*database_, file_)) create_schema(*database_);
      transaction.commit();
    } else if (!has_schema(*database_, file_)) {
      // A tuner that was killed at once leaves an empty file, which is a log without records.
      database_ = std::make_unique<SQLite::Database>(":memory:", SQLite::OPEN_READWRITE);
      create_schema(*database_);
    }
    database_->exec(mode == Mode::Read ? "PRAGMA query_only = ON" : "PRAGMA foreign_keys = ON");
  });
}

void roll_back(const std::filesystem::path& file) noexcept try {
  constexpr int kWaitMs = 2000;
  SQLite::Database database(std::filesystem::absolute(file).string(), SQLite::OPEN_READWRITE, kWaitMs);
  // Reading plays a hot journal back. One that was not hot yet only goes with the next write.
  const SQLite::Transaction undone(database, SQLite::TransactionBehavior::IMMEDIATE);
  database.exec("PRAGMA user_version = 0");
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the journal still has all that is needed.
}

Log::Log(std::string label) : file_(std::move(label)) {
  guarded([&] {
    // SQLite keeps a database without a name in memory while it is small, and deletes it at the end.
    database_ = std::make_unique<SQLite::Database>("", SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    create_schema(*database_);
  });
}

Log::Log(Log&&) noexcept = default;
Log& Log::operator=(Log&&) noexcept = default;
Log::~Log() = default;

int Log::format() {
  return kLogFormat;
}

Setting Log::add_setting(Setting setting) {
  guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Device& device = setting.device;
    const std::string identity = identity_of(device);
    for (const auto& [other, known] : devices_in(*database_)) {
      if (other != identity && known.name == device.name)
        throw InputError("the log has a different device named '{}'; choose another --device-name",
                         device.name);
    }
    prepare(*database_,
            "INSERT INTO devices VALUES (NULL, ?1, ?2, iif(?2 = '', 0, ?3), ?4) ON CONFLICT DO UPDATE SET "
            "description = ?4, name = iif(?2 = '', name, ?2), "
            "named_unix_ms = iif(?2 IN ('', name), named_unix_ms, max(?3, named_unix_ms + 1))",
            identity, device.name, unix_ms(), as_text(description_of(device)))
        .exec();
    device.name = devices_in(*database_).at(identity).name;
    prepare(
        *database_,
        "INSERT INTO settings SELECT NULL, id, ?2, ?3, nullif(?4, 0), nullif(?5, 0), ?6 FROM devices WHERE "
        "identity = ?1 "
        "ON CONFLICT DO UPDATE SET peak_flops_per_second = ?4, peak_bytes_per_second = ?5 WHERE ?4 > 0",
        identity, setting.target, setting.threads, setting.peak_flops_per_second,
        setting.peak_bytes_per_second, setting.accelerator)
        .exec();
    transaction.commit();
  });
  return setting;
}

template <typename... Values>
void Log::add_row(const std::string& table, const Subject& subject, const Setting& setting,
                  const Values&... values) {
  prepare(*database_, "INSERT OR IGNORE INTO subjects VALUES (NULL, ?, ?, ?, ?)", subject.key,
          std::string(to_text(subject.kind)), subject.name, subject.text)
      .exec();
  // A row is later than the last final round even if the clock was set back.
  std::string sql =
      "INSERT INTO " + table +
      " VALUES (NULL, ?6, ?7, max(?8, (SELECT ifnull(max(created_unix_ms), 0) + 1 FROM final_rounds "
      "WHERE setting = {setting} AND subject = {subject})), {subject}, {setting}";
  for (size_t k = 0; k < sizeof...(values); ++k) sql += fmt::format(", ?{}", k + 9);
  prepare_about(*database_, subject.key, setting, sql + ")", run_, ++rows_written_, unix_ms(), values...)
      .exec();
}

void Log::add_trial(const Subject& subject, const Setting& setting, const Trial& trial) {
  // SQLite stores a NaN as NULL.
  const auto if_known = [](double value) { return value > 0 ? value : std::nan(""); };
  guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    add_row("trials", subject, setting, trial.generator, std::string(to_text(basis_of(setting.device))),
            trial.configuration, std::string(to_text(trial.status)), trial.message, trial.round,
            as_text(trial.samples_ms), as_text(trial.incumbent_samples_ms), if_known(trial.relative_time),
            if_known(trial.predicted_relative_time), trial.details);
    transaction.commit();
  });
}

void Log::add_final_round(const Subject& subject, const Setting& setting, const FinalRound& round) {
  json entrants = json::array();
  for (const Entrant& entrant : round.entrants)
    entrants.push_back({{"configuration", entrant.configuration}, {"samples_ms", entrant.samples_ms}});
  guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    auto peak = prepare_about(*database_, subject.key, setting,
                              "SELECT max(ifnull(max(peak_gain), 1), ifnull(?6 / ?7, 1)) FROM final_rounds "
                              "WHERE setting = {setting} AND subject = {subject}",
                              round.default_ms, round.winner_ms);
    peak.executeStep();
    const double peak_gain = peak.getColumn(0);
    peak.reset();
    add_row("final_rounds", subject, setting, round.generator, std::string(to_text(basis_of(setting.device))),
            round.winner, round.winner_ms, round.default_ms, as_text(entrants), round.weight, round.details,
            peak_gain);
    transaction.commit();
  });
}

std::vector<Setting> Log::settings() const {
  return guarded([&] {
    // One snapshot, as a tuner may add a device at any time.
    const SQLite::Transaction snapshot(*database_);
    const std::map<std::string, Device> devices = devices_in(*database_);
    std::vector<Setting> found;
    auto row = prepare(*database_,
                       "SELECT identity, target, threads, peak_flops_per_second, peak_bytes_per_second, "
                       "accelerator FROM settings JOIN devices ON device = devices.id");
    while (row.executeStep()) {
      found.push_back({devices.at(row.getColumn(0)), row.getColumn(1), row.getColumn(2), row.getColumn(3),
                       row.getColumn(4), row.getColumn(5)});
    }
    std::ranges::sort(found, {}, [](const Setting& each) {
      return std::tie(each.device.name, each.target, each.threads, each.accelerator);
    });
    return found;
  });
}

std::vector<Subject> Log::select_subjects(const Setting& setting, const std::string& clauses) const {
  return guarded([&] {
    std::vector<Subject> found;
    auto row =
        prepare_about(*database_, "", setting, "SELECT key, name, text, kind FROM subjects AS s " + clauses);
    while (row.executeStep())
      found.push_back({row.getColumn(0), row.getColumn(1), row.getColumn(2),
                       parse_subject_kind(row.getColumn(3).getString())});
    return found;
  });
}

std::vector<Subject> Log::subjects(const Setting& setting) const {
  return select_subjects(setting,
                         "JOIN (SELECT subject, min(created_unix_ms) AS first FROM final_rounds "
                         "WHERE setting = {setting} GROUP BY subject) ON subject = s.id ORDER BY first, key");
}

std::vector<Subject> Log::tried_subjects(const Setting& setting) const {
  return select_subjects(
      setting,
      "WHERE EXISTS (SELECT 1 FROM trials WHERE setting = {setting} AND subject = s.id) OR "
      "EXISTS (SELECT 1 FROM final_rounds WHERE setting = {setting} AND subject = s.id) "
      "ORDER BY name, key");
}

std::vector<Trial> Log::trials(const std::string& key, const Setting& setting, int64_t limit) const {
  return guarded([&] {
    std::vector<Trial> found;
    auto row =
        first_rows(*database_, key, setting, kLatestFirst, limit,
                   "configuration, status, message, round, generator, samples_ms, incumbent_samples_ms, "
                   "relative_time, predicted_relative_time, details, run, created_unix_ms FROM trials");
    while (row.executeStep()) {
      found.push_back({row.getColumn(0),
                       parse_status(row.getColumn(1).getText()),
                       row.getColumn(2),
                       row.getColumn(3),
                       row.getColumn(4),
                       json::parse(row.getColumn(5).getString()),
                       json::parse(row.getColumn(6).getString()),
                       row.getColumn(7),
                       row.getColumn(8),
                       row.getColumn(9),
                       {row.getColumn(10), row.getColumn(11)}});
    }
    std::ranges::reverse(found);
    return found;
  });
}

std::map<Status, int64_t> Log::trial_counts(const std::string& key, const Setting& setting) const {
  return guarded([&] {
    std::map<Status, int64_t> counts;
    auto row = prepare_about(*database_, key, setting,
                             "SELECT status, count(*) FROM trials WHERE setting = {setting} AND subject = "
                             "{subject} GROUP BY status");
    while (row.executeStep()) counts[parse_status(row.getColumn(0).getText())] = row.getColumn(1).getInt64();
    return counts;
  });
}

int64_t Log::total_trials() const {
  return guarded([&] { return database_->execAndGet("SELECT count(*) FROM trials").getInt64(); });
}

std::vector<FinalRound> Log::final_rounds(const std::string& key, const Setting& setting) const {
  std::vector<FinalRound> found =
      guarded([&] { return first_final_rounds(*database_, key, setting, kLatestFirst, INT64_MAX); });
  std::ranges::reverse(found);
  return found;
}

std::optional<FinalRound> Log::best(const std::string& key, const Setting& setting) const {
  std::vector<FinalRound> found =
      guarded([&] { return first_final_rounds(*database_, key, setting, best_first(), 1); });
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

}  // namespace hone
