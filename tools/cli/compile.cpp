// hone compile
#include "tuner/compile.h"

#include <fmt/format.h>

#include <filesystem>

#include "codegen/library.h"
#include "codegen/toolchain.h"
#include "ir/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tools/cli/manifest.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

// Each file is renamed into place, so a program that has the old library mapped is not disturbed.
void write_folder(const fs::path& folder, const std::map<std::string, std::string>& files) {
  make_output_folder(folder);
  for (const auto& [name, bytes] : files) write_file(folder / (name + ".new"), bytes);
  for (const auto& [name, bytes] : files) fs::rename(folder / (name + ".new"), folder / name);
}

std::string describe_record(const Lookup& record) {
  if (!record.best) return "default: " + record.miss;
  const bool is_stale = record.best->generator != kGeneratorVersion;
  return fmt::format(
      "{}, the best of {} trials{}", format_ms(record.best->winner_ms), record.trials,
      is_stale ? " (timed with another version of the code generator; `hone tune --trials 0` times it again)"
               : "");
}

}  // namespace

Result compile_tasks(const Options& options) {
  validate_prefix(options.prefix);
  const std::vector<ListedTask> tasks = usable_tasks(options);
  std::optional<Log> log;
  if (!options.log.empty()) log.emplace(options.log, Log::Mode::Read);
  const Log* records = log ? &*log : nullptr;
  const ChosenSetting setting = setting_from(options, records, tasks);
  const std::vector<ChosenSchedule> schedules = choose_schedules(tasks, records, setting);

  std::vector<Row> rows{{"task", "name", "schedule"}};
  Json entries = Json::array();
  std::vector<int> untuned;
  for (const auto& [listed, scheduled, record] : schedules) {
    rows.push_back({std::to_string(listed->index), abbreviated(listed->name), describe_record(record)});
    entries.push_back({{"index", listed->index},
                       {"tuned", record.best.has_value()},
                       {"schedule", to_text(scheduled.schedule())}});
    if (record.best) {
      entries.back().update({{"best_ms", record.best->winner_ms},
                             {"trials", record.trials},
                             {"generator", record.best->generator}});
    } else {
      entries.back()["reason"] = record.miss;
      untuned.push_back(listed->index);
    }
  }
  const size_t tuned = schedules.size() - untuned.size();
  Result result{{{"tuned", tuned},
                 {"untuned", untuned.size()},
                 {"skipped", tasks.size() - schedules.size()},
                 {"basis", "measured"}},
                format_table("><<", rows) + "\n"};
  result.json.update(to_json(setting.compile_for));
  result.json["tasks"] = entries;
  if (tuned > 0)
    result.text += fmt::format("The records were measured on {}.\n", describe(setting.records_of));
  if (options.require_tuned && !untuned.empty()) {
    result.error =
        fmt::format("--require-tuned: no record for task {}; nothing was written", fmt::join(untuned, ", "));
    result.exit_status = kExitFailed;
    return result;
  }

  std::map<std::string, std::string> files =
      compile_library(schedules, setting.compile_for, options.prefix, local_programs());
  files[kManifestName] = manifest_text(schedules, setting.compile_for, options.prefix);
  write_folder(options.output, files);
  result.text += fmt::format("Wrote {} for {}: {} tuned, {} untuned.\n",
                             (fs::path(options.output) / shared_library_name(options.prefix)).string(),
                             describe(setting.compile_for), tuned, untuned.size());
  return result;
}

}  // namespace hone
