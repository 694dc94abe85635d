// A log's rows without its own ids, as they pass to another log or an export. Private to db.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

struct Field {
  enum class Type : uint8_t { Text, Integer, Real, RealOrNull, Numbers, Array, Object };
  std::string name;
  Type type;
};

struct RowKind {
  std::string name;
  std::string table;
  std::vector<Field> fields;
  std::string select;  // The fields in order, from the table as `own`.
  std::string order;

  // With the fields as parameters. It changes nothing if the row is there, and breaks a constraint if a row
  // that it refers to is not. Where two logs disagree about a row, the outcome is the same in either order.
  std::string insert;
};

// Each refers only to those before it.
const std::vector<RowKind>& row_kinds();

}  // namespace hone
