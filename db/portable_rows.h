// A log's rows without its own ids, as they pass to another log or an export. Private to db.
//
// Ids mean nothing outside one file, so rows refer to each other by natural keys here: a device by its
// identity, a subject by its key, and a setting by its device, target, threads and accelerator.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// A column, with the type that it has in an export. The last three types are JSON text in the database.
struct Field {
  enum class Type : uint8_t { Text, Integer, Real, RealOrNull, Numbers, Array, Object };
  std::string name;
  Type type;
};

// How to read and write the rows of one table.
struct RowKind {
  std::string name;
  std::string table;
  std::vector<Field> fields;
  std::string select;  // The fields in order, from the table as `own`.
  std::string order;   // For ORDER BY; it uses no ids.

  // With the fields as parameters. It never adds a row twice, and breaks a constraint if a row that it refers
  // to is missing. Where two logs disagree about a row, the outcome is the same in either order.
  std::string insert;
};

// Each refers only to those before it.
const std::vector<RowKind>& row_kinds();

}  // namespace hone
