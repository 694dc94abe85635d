// Merging is a union of rows. Each conflict is settled by a maximum or a minimum, which is commutative,
// associative and idempotent, so logs may be merged in any order and any number of times:
//
//     device       the latest naming wins, and ties go by the text
//     setting      the higher of each peak rate
//     subject      the greater kind and the lesser name
//     final round  the copy that has its entrants
//     trial        copies are equal, so the first stays
#include "db/portable_rows.h"

#include <fmt/format.h>

namespace hone {
namespace {

using enum Field::Type;

RowKind device_rows() {
  return {"device",
          "devices",
          {{"identity", Text}, {"name", Text}, {"named_unix_ms", Integer}, {"description", Object}},
          "SELECT identity, name, named_unix_ms, description FROM devices AS own",
          "identity",
          "INSERT INTO devices VALUES (NULL, ?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET name = ?2, "
          "named_unix_ms = ?3, "
          "description = ?4 WHERE (?3, ?2, ?4) > (named_unix_ms, name, description)"};
}

RowKind setting_rows() {
  return {
      "setting",
      "settings",
      {{"device", Text},
       {"target", Text},
       {"threads", Integer},
       {"accelerator", Text},
       {"peak_flops_per_second", RealOrNull},
       {"peak_bytes_per_second", RealOrNull}},
      "SELECT identity, target, threads, accelerator, peak_flops_per_second, peak_bytes_per_second "
      "FROM settings AS own JOIN devices ON device = devices.id",
      "identity, target, threads, accelerator",
      "INSERT INTO settings VALUES (NULL, (SELECT id FROM devices WHERE identity = ?1), ?2, ?3, ?5, ?6, ?4) "
      "ON CONFLICT DO UPDATE SET "
      "peak_flops_per_second = nullif(max(ifnull(?5, 0), ifnull(peak_flops_per_second, 0)), 0), "
      "peak_bytes_per_second = nullif(max(ifnull(?6, 0), ifnull(peak_bytes_per_second, 0)), 0)"};
}

RowKind subject_rows() {
  return {"subject",
          "subjects",
          {{"key", Text}, {"kind", Text}, {"name", Text}, {"text", Text}},
          "SELECT key, kind, name, text FROM subjects AS own",
          "key",
          "INSERT INTO subjects VALUES (NULL, ?1, ?2, ?3, ?4) "
          "ON CONFLICT DO UPDATE SET kind = max(kind, ?2), name = min(name, ?3)"};
}

// A row about a subject in a setting.
RowKind event_rows(const std::string& name, std::vector<Field> own_fields, std::string_view on_conflict) {
  own_fields.insert(own_fields.end(), {{"generator", Integer},
                                       {"basis", Text},
                                       {"details", Object},
                                       {"created_unix_ms", Integer},
                                       {"run", Text},
                                       {"sequence", Integer}});
  RowKind kind{
      name,
      name + "s",
      {{"subject", Text}, {"device", Text}, {"target", Text}, {"threads", Integer}, {"accelerator", Text}}};
  std::string columns;
  std::string parameters;
  for (const Field& field : own_fields) {
    kind.fields.push_back(field);
    columns += ", " + field.name;
    parameters += fmt::format(", ?{}", kind.fields.size());
  }
  kind.select = fmt::format(
      "SELECT key, identity, target, threads, accelerator{} FROM {} AS own JOIN subjects ON subject = "
      "subjects.id "
      "JOIN settings ON setting = settings.id JOIN devices ON device = devices.id",
      columns, kind.table);
  kind.order = "identity, target, threads, accelerator, key, created_unix_ms, run, sequence";
  kind.insert = fmt::format(
      "INSERT INTO {} (subject, setting{}) VALUES ((SELECT id FROM subjects WHERE key = ?1), "
      "(SELECT id FROM settings WHERE device = (SELECT id FROM devices WHERE identity = ?2) AND target = ?3 "
      "AND threads = ?4 AND accelerator = ?5){}) ON CONFLICT (run, sequence) DO {}",
      kind.table, columns, parameters, on_conflict);
  return kind;
}

}  // namespace

const std::vector<RowKind>& row_kinds() {
  static const std::vector<RowKind> kinds{
      device_rows(), setting_rows(), subject_rows(),
      // A best-only export leaves the entrants out.
      event_rows("final_round",
                 {{"winner", Text},
                  {"winner_ms", Real},
                  {"default_ms", Real},
                  {"peak_gain", Real},
                  {"weight", Integer},
                  {"entrants", Array}},
                 "UPDATE SET entrants = excluded.entrants WHERE entrants = '[]'"),
      event_rows("trial",
                 {{"configuration", Text},
                  {"status", Text},
                  {"message", Text},
                  {"round", Integer},
                  {"samples_ms", Numbers},
                  {"incumbent_samples_ms", Numbers},
                  {"relative_time", RealOrNull},
                  {"predicted_relative_time", RealOrNull}},
                 "NOTHING")};
  return kinds;
}

}  // namespace hone
