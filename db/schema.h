// The tables of a log, and how a file is recognized as one. Private to db.
#pragma once

#include <SQLiteCpp/Database.h>

#include <string>

namespace hone {

// Stored as SQLite's user_version.
constexpr int kLogFormat = 1;

// Throws InputError for a format later than kLogFormat. `file` is for the message.
void require_known_format(int64_t format, const std::string& file);

// Whether the database is a log with tables, as opposed to an empty file. Throws InputError for anything
// else, having changed nothing.
bool has_schema(SQLite::Database& database, const std::string& file);

// For an empty database. It starts no transaction of its own.
void create_schema(SQLite::Database& database);

}  // namespace hone
