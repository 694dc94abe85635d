// Helpers for statements, and the orderings on which all queries must agree. Private to db.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include <nlohmann/json.hpp>
#include <string>

#include "db/log.h"
#include "support/error.h"

namespace hone {

// Binds `values` to the parameters, in order.
template <typename... Values>
SQLite::Statement prepare(SQLite::Database& database, const std::string& sql, const Values&... values) {
  SQLite::Statement statement(database, sql);
  [[maybe_unused]] int number = 0;
  (statement.bind(++number, values), ...);
  return statement;
}

// Compact JSON. Bytes that are not UTF-8 are replaced, so that they cannot make a write fail.
inline std::string as_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// An ORDER BY clause for trials and final rounds. It does not depend on the order in which rows were added,
// so neither does anything that is read.
constexpr const char* kLatestFirst = "created_unix_ms DESC, run DESC, sequence DESC";

// Of final rounds. `peak_gain` is the greatest default / winner that a round's log had seen, so it never
// falls: a round outranks all that its tuner knew of, and of logs that grew apart the one that got further
// wins.
inline std::string best_first() {
  return fmt::format("peak_gain DESC, {}", kLatestFirst);
}

// A query for the id of the best final round of each subject in each setting.
inline std::string best_final_rounds() {
  return fmt::format(
      "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY setting, subject ORDER BY {}) AS place "
      "FROM final_rounds) WHERE place = 1",
      best_first());
}

// Runs `action`, and turns the exceptions of SQLite and of JSON into errors that name the file and a remedy.
template <typename Action>
auto Log::guarded(const Action& action) const {
  try {
    return action();
  } catch (const SQLite::Exception& error) {
    switch (error.getErrorCode()) {
      case SQLITE_NOTADB:
        throw InputError(
            "{}: not a Hone log; name another file, and if this is an export, add it with `hone log import`",
            file_);
      case SQLITE_CANTOPEN:
        throw InputError("{}: cannot open it as a log; check the path and its permissions", file_);
      case SQLITE_READONLY:
        throw InputError("{}: the log is read-only; copy it or change its permissions", file_);
      case SQLITE_FULL:
        throw Failure("{}: the disk is full; what was committed is safe, so make room and repeat the command",
                      file_);
      case SQLITE_ERROR:
      case SQLITE_CORRUPT:
        throw InputError("{}: the log is damaged ({}); restore a copy or start a new one", file_,
                         error.what());
      default: throw Failure("{}: {}; what was committed is safe", file_, error.what());
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{}: the log is damaged ({}); restore a copy or start a new one", file_, error.what());
  }
}

}  // namespace hone
