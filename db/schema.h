// Private to db.
#pragma once

#include <SQLiteCpp/Database.h>

#include <string>

namespace hone {

constexpr int kLogFormat = 1;

// Throws InputError for a later one.
void require_known_format(int64_t format, const std::string& file);

// Whether the database is a log with tables, as opposed to an empty file. Throws InputError for anything
// else, having changed nothing.
bool has_schema(SQLite::Database& database, const std::string& file);

void create_schema(SQLite::Database& database);

}  // namespace hone
