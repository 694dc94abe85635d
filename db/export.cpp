// A log as JSON Lines (docs/logs.md).
#include <algorithm>
#include <cmath>

#include "db/description.h"
#include "db/portable_rows.h"
#include "db/schema.h"
#include "db/sql.h"

namespace hone {
namespace {

using Line = nlohmann::ordered_json;
using nlohmann::json;
using Type = Field::Type;

constexpr const char* kHeader = "hone_log";

Line value_of(const SQLite::Column& column, Type type) {
  switch (type) {
    case Type::Text: return column.getString();
    case Type::Integer: return column.getInt64();
    case Type::Real:
    case Type::RealOrNull: return column.isNull() ? Line() : Line(column.getDouble());
    default: return Line::parse(column.getString());
  }
}

// Which rows the best records need.
std::string best_only_filter(const RowKind& kind) {
  if (kind.name == "final_round") return fmt::format("own.id IN ({})", best_final_rounds());
  if (kind.name == "subject") return "own.id IN (SELECT subject FROM final_rounds)";
  if (kind.name == "setting") return "own.id IN (SELECT setting FROM final_rounds)";
  if (kind.name == "device")
    return "own.id IN (SELECT device FROM settings WHERE id IN (SELECT setting FROM final_rounds))";
  return "0";
}

bool has_type(const json& value, Type type) {
  switch (type) {
    case Type::Text:
      return value.is_string();
      // Some tools write every number with a point.
    case Type::Integer:
      return has_type(value, Type::Real) && value < 0x1p53 && std::fmod(value.get<double>(), 1) == 0;
    case Type::Real: return value.is_number() && value >= 0;
    case Type::RealOrNull: return value.is_null() || has_type(value, Type::Real);
    case Type::Numbers:
      return value.is_array() &&
             std::ranges::all_of(value, [](const json& each) { return each.is_number(); });
    case Type::Array: return value.is_array();
    case Type::Object: return value.is_object();
  }
  return false;
}

void bind_field(SQLite::Statement& insert, int number, const json& line, const Field& field) {
  const auto value = line.find(field.name);
  if (value == line.end() || !has_type(*value, field.type))
    throw InputError("its \"{}\" is missing or of the wrong kind", field.name);
  if (value->is_null()) {
    insert.bind(number);
  } else if (field.type == Type::Integer) {
    insert.bind(number, value->get<int64_t>());
  } else if (value->is_number()) {
    insert.bind(number, value->get<double>());
  } else {
    insert.bind(number, value->is_string() ? value->get<std::string>() : as_text(*value));
  }
}

// What a reader of the log relies on, beyond types.
void check_meaning(const RowKind& kind, const json& line) {
  constexpr int kMostThreads = 1 << 16;
  if (kind.name == "subject") parse_subject_kind(line["kind"].get<std::string>());
  if (kind.name == "trial") parse_status(line["status"].get<std::string>());
  if (kind.name == "device" &&
      identity_of(device_described(line["description"])) != line["identity"].get<std::string>())
    throw InputError("its identity does not match its description");
  if (kind.name == "setting" && (line["threads"] < 1 || line["threads"] > kMostThreads))
    throw InputError("its \"threads\" is out of range");
}

class Importer {
 public:
  Importer(SQLite::Database& database, const std::string& file) : file_(file) {
    for (const RowKind& kind : row_kinds()) inserts_.push_back(prepare(database, kind.insert));
  }

  // Exports may follow each other, as after `cat`.
  void take(std::string_view text) {
    ++line_number_;
    if (text.find_first_not_of(" \t") == std::string_view::npos) return;
    const json line = json::parse(text, limit_depth, false);
    if (line.is_object() && line.contains(kHeader) && has_type(line[kHeader], Type::Integer)) {
      require_known_format(line[kHeader], file_);
      has_header_ = true;
      return;
    }
    require_header();
    try {
      add(line);
    } catch (const InputError& error) {
      throw damaged(error.what());
    } catch (const json::exception& error) {
      throw damaged(error.what());
    } catch (const SQLite::Exception& error) {
      if (error.getErrorCode() != SQLITE_CONSTRAINT) throw;
      throw damaged("no line above it defines its device, setting or subject");
    }
  }

  void require_header() const {
    if (!has_header_)
      throw InputError(
          "{}: not a Hone log, nor an export, which starts with {{\"{}\":{}}}; name another file", file_,
          kHeader, kLogFormat);
  }

 private:
  // Printing JSON recurses.
  static bool limit_depth(int depth, json::parse_event_t /*event*/, json& /*parsed*/) { return depth < 64; }

  InputError damaged(std::string_view cause) const {
    return InputError("{}:{}: {}; mend or delete the line, or export again", file_, line_number_, cause);
  }

  void add(const json& line) {
    if (!line.is_object()) throw InputError("it is no JSON object, as after a cut or a merge conflict");
    const auto kind = std::ranges::find(row_kinds(), line.value("type", ""), &RowKind::name);
    if (kind == row_kinds().end()) throw InputError("its \"type\" is missing or unknown");
    SQLite::Statement& insert = inserts_[kind - row_kinds().begin()];
    insert.reset();
    for (int k = 0; k < std::ssize(kind->fields); ++k) bind_field(insert, k + 1, line, kind->fields[k]);
    check_meaning(*kind, line);
    insert.exec();
  }

  const std::string& file_;
  std::vector<SQLite::Statement> inserts_;
  int64_t line_number_ = 0;
  bool has_header_ = false;
};

}  // namespace

RowCounts Log::export_lines(Extent extent, const LineSink& write) const {
  return guarded([&] {
    const auto put = [&](const Line& line) {
      write(line.dump(-1, ' ', true, Line::error_handler_t::replace));
    };
    const bool is_whole = extent == Extent::Whole;
    const SQLite::Transaction snapshot(*database_);
    RowCounts counts;
    put({{kHeader, kLogFormat}});
    for (const RowKind& kind : row_kinds()) {
      auto row = prepare(*database_, fmt::format("{} WHERE {} ORDER BY {}", kind.select,
                                                 is_whole ? "1" : best_only_filter(kind), kind.order));
      while (row.executeStep()) {
        Line line{{"type", kind.name}};
        for (int k = 0; k < std::ssize(kind.fields); ++k)
          line[kind.fields[k].name] = value_of(row.getColumn(k), kind.fields[k].type);
        if (!is_whole && line.contains("entrants")) line["entrants"].clear();
        put(line);
        counts.trials += static_cast<int>(kind.name == "trial");
        counts.final_rounds += static_cast<int>(kind.name == "final_round");
      }
    }
    return counts;
  });
}

Log Log::from_export(const std::string& file, const std::function<void(const LineSink&)>& read) {
  Log log(file);
  log.guarded([&] {
    SQLite::Transaction transaction(*log.database_);
    Importer importer(*log.database_, file);
    read([&](std::string_view line) { importer.take(line); });
    importer.require_header();
    transaction.commit();
  });
  return log;
}

}  // namespace hone
