#include "db/log.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "db/schema.h"
#include "ir/error.h"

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

template <typename... Values>
SQLite::Statement prepare(SQLite::Database& database, const std::string& sql, const Values&... values) {
  SQLite::Statement statement(database, sql);
  [[maybe_unused]] int number = 0;
  (statement.bind(++number, values), ...);
  return statement;
}

// In `sql`, {subject} and {setting} stand for their ids. Further parameters start at ?6.
template <typename... Values>
SQLite::Statement prepare_about(SQLite::Database& database, const std::string& key, const Setting& setting,
                                const std::string& sql, const Values&... values) {
  return prepare(
      database,
      fmt::format(fmt::runtime(sql), fmt::arg("subject", kSubjectId), fmt::arg("setting", kSettingId)), key,
      identity_of(setting.device), setting.target, setting.threads, setting.accelerator, values...);
}

std::string name_from_cpu(const std::string& model) {
  std::string name;
  bool in_brackets = false;
  for (const unsigned char c : model) {
    in_brackets = c == '(' || (in_brackets && c != ')');
    if (in_brackets || c == ')') continue;
    if (std::isalnum(c) != 0 || c == '.') {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  return name.substr(0, name.find_last_not_of('-') + 1);
}

std::string choose_name(SQLite::Database& database, const Device& device) {
  const std::string identity = identity_of(device);
  const auto is_taken = [&](const std::string& name) {
    return prepare(database, "SELECT 1 FROM devices WHERE name = ? AND identity <> ?", name, identity)
        .executeStep();
  };
  if (!device.name.empty()) {
    if (is_taken(device.name))
      throw InputError("the log has a different device named '{}'; choose another --device-name",
                       device.name);
    return device.name;
  }
  if (auto known = prepare(database, "SELECT name FROM devices WHERE identity = ?", identity);
      known.executeStep()) {
    return known.getColumn(0).getString();
  }
  const std::string name = name_from_cpu(device.cpu_model);
  return is_taken(name) ? fmt::format("{}-{:.6}", name, identity) : name;
}

std::string as_text(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

int64_t unix_ms() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace

template <typename Action>
auto Log::guarded(const Action& action) const {
  try {
    return action();
  } catch (const SQLite::Exception& error) {
    switch (error.getErrorCode()) {
      case SQLITE_NOTADB: throw InputError("{}: not a Hone log; name another file", file_);
      case SQLITE_CANTOPEN:
        throw InputError("{}: cannot open it as a log; check the path and its permissions", file_);
      case SQLITE_READONLY:
        throw InputError("{}: the log is read-only; copy it or change its permissions", file_);
      case SQLITE_ERROR:
      case SQLITE_CORRUPT:
        throw InputError("{}: the log is damaged ({}); restore a copy or start a new one", file_,
                         error.what());
      default: throw Failure("{}: {}; what was committed is safe", file_, error.what());
    }
  } catch (const json::exception& error) {
    throw InputError("{}: the log is damaged ({}); restore a copy or start a new one", file_, error.what());
  }
}

// The rollback journal is kept over WAL so that a log at rest is one file, which can be copied or read
// anywhere.
Log::Log(const std::filesystem::path& file, Mode mode) : file_(file) {
  if (file.empty() || (mode == Mode::Read && !std::filesystem::exists(file))) {
    throw InputError("{}: no such log; `hone tune --log` makes one", file_);
  }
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

Log::~Log() = default;

int Log::format() {
  return kLogFormat;
}

Setting Log::add_setting(Setting setting) {
  guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Device& device = setting.device;
    device.name = choose_name(*database_, device);
    const json description{{"cpu_model", device.cpu_model},
                           {"features", device.features},
                           {"cores", device.cores},
                           {"l1_bytes", device.l1_bytes},
                           {"l2_bytes", device.l2_bytes},
                           {"emulated", device.is_emulated},
                           {"system", device.system},
                           {"clusters", device.clusters},
                           {"opencl_devices", device.opencl_devices}};
    prepare(*database_,
            "INSERT INTO devices VALUES (NULL, ?1, ?2, ?3) ON CONFLICT (identity) DO UPDATE SET name = ?2, "
            "description = ?3",
            identity_of(device), device.name, as_text(description))
        .exec();
    prepare(
        *database_,
        "INSERT INTO settings SELECT NULL, id, ?2, ?3, nullif(?4, 0), nullif(?5, 0), ?6 FROM devices WHERE "
        "identity = ?1 "
        "ON CONFLICT DO UPDATE SET peak_flops_per_second = ?4, peak_bytes_per_second = ?5 WHERE ?4 > 0",
        identity_of(device), setting.target, setting.threads, setting.peak_flops_per_second,
        setting.peak_bytes_per_second, setting.accelerator)
        .exec();
    transaction.commit();
  });
  return setting;
}

template <typename... Values>
void Log::add_row(const std::string& table, const Subject& subject, const Setting& setting,
                  const Values&... values) {
  guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    prepare(*database_, "INSERT OR IGNORE INTO subjects VALUES (NULL, ?, ?, ?, ?)", subject.key, subject.kind,
            subject.name, subject.text)
        .exec();
    // A row is later than the last final round even if the clock was set back.
    std::string sql =
        "INSERT INTO " + table +
        " VALUES (NULL, ?6, ?7, max(?8, (SELECT ifnull(max(created_unix_ms), 0) + 1 FROM final_rounds "
        "WHERE setting = {setting} AND subject = {subject})), {subject}, {setting}";
    for (size_t k = 0; k < sizeof...(values); ++k) sql += fmt::format(", ?{}", k + 9);
    prepare_about(*database_, subject.key, setting, sql + ")", run_, ++rows_written_, unix_ms(), values...)
        .exec();
    transaction.commit();
  });
}

void Log::add_trial(const Subject& subject, const Setting& setting, const Trial& trial) {
  // SQLite stores a NaN as NULL.
  const auto if_known = [](double value) { return value > 0 ? value : std::nan(""); };
  add_row("trials", subject, setting, trial.generator, basis_of(setting.device), trial.configuration,
          std::string(to_text(trial.status)), trial.message, trial.round, as_text(trial.samples_ms),
          as_text(trial.incumbent_samples_ms), if_known(trial.relative_time),
          if_known(trial.predicted_relative_time));
}

void Log::add_final_round(const Subject& subject, const Setting& setting, const FinalRound& round) {
  json entrants = json::array();
  for (const Entrant& entrant : round.entrants)
    entrants.push_back({{"configuration", entrant.configuration}, {"samples_ms", entrant.samples_ms}});
  add_row("final_rounds", subject, setting, round.generator, basis_of(setting.device), round.winner,
          round.winner_ms, round.default_ms, as_text(entrants));
}

std::vector<Setting> Log::settings() const {
  return guarded([&] {
    std::vector<Setting> found;
    auto row = prepare(
        *database_,
        "SELECT name, description, target, threads, peak_flops_per_second, peak_bytes_per_second, "
        "accelerator "
        "FROM settings JOIN devices ON device = devices.id ORDER BY name, target, threads, accelerator");
    while (row.executeStep()) {
      const json described = json::parse(row.getColumn(1).getString());
      const Device device{row.getColumn(0),         described.at("cpu_model"),
                          described.at("features"), described.at("cores"),
                          described.at("l1_bytes"), described.at("l2_bytes"),
                          described.at("emulated"), described.at("system"),
                          described.at("clusters"), described.at("opencl_devices")};
      found.push_back(
          {device, row.getColumn(2), row.getColumn(3), row.getColumn(4), row.getColumn(5), row.getColumn(6)});
    }
    return found;
  });
}

std::vector<Subject> Log::subjects(const Setting& setting) const {
  return guarded([&] {
    std::vector<Subject> found;
    auto row = prepare_about(*database_, "", setting,
                             "SELECT key, name, text, kind FROM subjects WHERE id IN (SELECT subject FROM "
                             "final_rounds WHERE setting = {setting}) ORDER BY id");
    while (row.executeStep())
      found.push_back({row.getColumn(0), row.getColumn(1), row.getColumn(2), row.getColumn(3)});
    return found;
  });
}

std::vector<Trial> Log::trials(const std::string& key, const Setting& setting, int64_t limit) const {
  return guarded([&] {
    std::vector<Trial> found;
    auto row = prepare_about(*database_, key, setting,
                             "SELECT configuration, status, message, round, generator, samples_ms, "
                             "incumbent_samples_ms, relative_time, "
                             "predicted_relative_time FROM trials WHERE setting = {setting} AND subject = "
                             "{subject} ORDER BY id DESC LIMIT ?6",
                             limit);
    while (row.executeStep()) {
      found.push_back({row.getColumn(0), parse_status(row.getColumn(1).getText()), row.getColumn(2),
                       row.getColumn(3), row.getColumn(4), json::parse(row.getColumn(5).getString()),
                       json::parse(row.getColumn(6).getString()), row.getColumn(7), row.getColumn(8)});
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

std::optional<FinalRound> Log::best(const std::string& key, const Setting& setting) const {
  return guarded([&]() -> std::optional<FinalRound> {
    auto row = prepare_about(
        *database_, key, setting,
        "SELECT winner, winner_ms, default_ms, generator FROM final_rounds "
        "WHERE setting = {setting} AND subject = {subject} ORDER BY created_unix_ms DESC LIMIT 1");
    if (!row.executeStep()) return std::nullopt;
    return FinalRound{row.getColumn(0), row.getColumn(1), row.getColumn(2), row.getColumn(3)};
  });
}

}  // namespace hone
