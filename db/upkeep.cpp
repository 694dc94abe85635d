// Merging and pruning.
#include "db/portable_rows.h"
#include "db/sql.h"

namespace hone {
namespace {

RowCounts counts_in(SQLite::Database& database) {
  return {database.execAndGet("SELECT count(*) FROM trials"),
          database.execAndGet("SELECT count(*) FROM final_rounds")};
}

RowCounts operator-(RowCounts a, RowCounts b) {
  return {a.trials - b.trials, a.final_rounds - b.final_rounds};
}

void bind_columns(SQLite::Statement& from, SQLite::Statement& to) {
  for (int k = 0; k < from.getColumnCount(); ++k) {
    const SQLite::Column value = from.getColumn(k);
    if (value.isInteger()) {
      to.bind(k + 1, value.getInt64());
    } else if (value.isFloat()) {
      to.bind(k + 1, value.getDouble());
    } else if (value.isNull()) {
      to.bind(k + 1);
    } else {
      to.bind(k + 1, value.getString());
    }
  }
}

}  // namespace

// Streams each table through its portable form; portable_rows.cpp has the rules for conflicts. One
// transaction on this log makes the merge all or nothing, and one on each source gives a consistent view
// while a tuner writes to it. A source's own guard wraps its reads, so that an error names the right file.
RowCounts Log::merge(std::span<const Log> others) {
  return guarded([&] {
    database_->exec("PRAGMA cache_size = -65536");  // KiB; the indexes are written all over.
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    const RowCounts before = counts_in(*database_);
    for (const Log& other : others) {
      const SQLite::Transaction snapshot(*other.database_);
      for (const RowKind& kind : row_kinds()) {
        auto row = other.guarded([&] { return prepare(*other.database_, kind.select); });
        for (auto insert = prepare(*database_, kind.insert); other.guarded([&] { return row.executeStep(); });
             insert.reset()) {
          bind_columns(row, insert);
          insert.exec();
        }
      }
    }
    const RowCounts added = counts_in(*database_) - before;
    transaction.commit();
    return added;
  });
}

// Keeps the best final round of each subject in each setting. Of its successful trials it keeps those of the
// latest generator first, and among them the fastest. A dry run makes the same deletions and rolls them back,
// so its counts are exact.
RowCounts Log::prune(const Pruning& pruning) {
  return guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    const RowCounts before = counts_in(*database_);
    for (const Device& device : pruning.devices_dropped) {
      for (const char* table : {"trials", "final_rounds"}) {
        prepare(*database_,
                fmt::format("DELETE FROM {} WHERE setting IN (SELECT settings.id FROM settings "
                            "JOIN devices ON device = devices.id WHERE identity = ?)",
                            table),
                identity_of(device))
            .exec();
      }
      prepare(*database_, "DELETE FROM settings WHERE device = (SELECT id FROM devices WHERE identity = ?)",
              identity_of(device))
          .exec();
      prepare(*database_, "DELETE FROM devices WHERE identity = ?", identity_of(device)).exec();
    }
    database_->exec(fmt::format("DELETE FROM final_rounds WHERE id NOT IN ({})", best_final_rounds()));
    prepare(
        *database_,
        fmt::format(
            "DELETE FROM trials WHERE id IN (SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY "
            "setting, subject ORDER BY generator DESC, relative_time NULLS LAST, {}) AS place FROM trials "
            "WHERE status = 'ok') WHERE place > ?)",
            kLatestFirst),
        pruning.trials_kept)
        .exec();
    database_->exec(
        "DELETE FROM subjects WHERE id NOT IN (SELECT subject FROM trials UNION SELECT subject FROM "
        "final_rounds)");
    const RowCounts removed = before - counts_in(*database_);
    if (pruning.is_dry_run) return removed;
    transaction.commit();
    database_->exec("VACUUM");
    return removed;
  });
}

}  // namespace hone
