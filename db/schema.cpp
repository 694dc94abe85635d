#include "db/schema.h"

#include <SQLiteCpp/Column.h>
#include <SQLiteCpp/Statement.h>

#include "support/error.h"

namespace hone {
namespace {

constexpr int kApplicationId = 0x486F6E65;  // "Hone"

// (run, sequence) names a row in whichever log it is copied to. Samples, entrants, details and descriptions
// are JSON. A device's name is empty until a user gives it one.
constexpr const char* kTables = R"sql(
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  identity TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  named_unix_ms INTEGER NOT NULL,
  description TEXT NOT NULL
);
CREATE TABLE settings (
  id INTEGER PRIMARY KEY,
  device INTEGER NOT NULL REFERENCES devices,
  target TEXT NOT NULL,
  threads INTEGER NOT NULL,
  peak_flops_per_second REAL,
  peak_bytes_per_second REAL,
  accelerator TEXT NOT NULL,
  UNIQUE (device, target, threads, accelerator)
);
CREATE TABLE subjects (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  text TEXT NOT NULL
);
CREATE TABLE trials (
  id INTEGER PRIMARY KEY,
  run TEXT NOT NULL,
  sequence INTEGER NOT NULL,
  created_unix_ms INTEGER NOT NULL,
  subject INTEGER NOT NULL REFERENCES subjects,
  setting INTEGER NOT NULL REFERENCES settings,
  generator INTEGER NOT NULL,
  basis TEXT NOT NULL,
  configuration TEXT NOT NULL,
  status TEXT NOT NULL,
  message TEXT NOT NULL,
  round INTEGER NOT NULL,
  samples_ms TEXT NOT NULL,
  incumbent_samples_ms TEXT NOT NULL,
  relative_time REAL,
  predicted_relative_time REAL,
  details TEXT NOT NULL,
  UNIQUE (run, sequence)
);
CREATE INDEX trials_by_subject ON trials (setting, subject, status);
CREATE TABLE final_rounds (
  id INTEGER PRIMARY KEY,
  run TEXT NOT NULL,
  sequence INTEGER NOT NULL,
  created_unix_ms INTEGER NOT NULL,
  subject INTEGER NOT NULL REFERENCES subjects,
  setting INTEGER NOT NULL REFERENCES settings,
  generator INTEGER NOT NULL,
  basis TEXT NOT NULL,
  winner TEXT NOT NULL,
  winner_ms REAL NOT NULL,
  default_ms REAL NOT NULL,
  entrants TEXT NOT NULL,
  weight INTEGER NOT NULL,
  details TEXT NOT NULL,
  peak_gain REAL NOT NULL,
  UNIQUE (run, sequence)
);
CREATE INDEX final_rounds_by_subject ON final_rounds (setting, subject, created_unix_ms);
)sql";

}  // namespace

void require_known_format(int64_t format, const std::string& file) {
  if (format > kLogFormat)
    throw InputError("{}: a log of format {}, and this Hone reads up to {}; upgrade Hone", file, format,
                     kLogFormat);
}

bool has_schema(SQLite::Database& database, const std::string& file) {
  // One statement, so that another tuner cannot create the tables between the three answers.
  SQLite::Statement query(
      database,
      "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version");
  query.executeStep();
  const int application = query.getColumn(0);
  const int format = query.getColumn(1);
  if (application == 0 && format == 0 && query.getColumn(2).getInt() == 0) return false;
  if (application != kApplicationId)
    throw InputError("{}: a SQLite database, but not a Hone log; name another file", file);
  require_known_format(format, file);
  return true;
}

void create_schema(SQLite::Database& database) {
  database.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", kApplicationId,
                            kLogFormat, kTables));
}

}  // namespace hone
