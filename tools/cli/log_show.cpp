// hone log show
#include <fmt/format.h>

#include "codegen/kernel.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

void add_subject(const Log& log, const Setting& setting, const Subject& subject, std::vector<Row>& rows,
                 Json& entries) {
  const FinalRound best = log.best(subject.key, setting).value();
  int64_t trials = 0;
  Json by_status = Json::object();
  std::vector<std::string> remarks;
  for (const auto& [status, count] : log.trial_counts(subject.key, setting)) {
    trials += count;
    by_status[std::string(to_text(status))] = count;
    if (status != Status::Ok) remarks.push_back(fmt::format("{} {}", count, to_text(status)));
  }
  if (best.generator != kGeneratorVersion)
    remarks.push_back(fmt::format("timed with generator {}", best.generator));
  entries.push_back({{"key", subject.key},
                     {"name", subject.name},
                     {"trials", trials},
                     {"statuses", by_status},
                     {"default_ms", best.default_ms},
                     {"best_ms", best.winner_ms},
                     {"schedule", best.winner},
                     {"generator", best.generator}});
  rows.push_back({subject.key.substr(0, 8), abbreviated(subject.name), std::to_string(trials),
                  format_ms(best.default_ms), format_ms(best.winner_ms),
                  format_ratio(best.default_ms, best.winner_ms), fmt::to_string(fmt::join(remarks, ", "))});
}

}  // namespace

Result show_log(const Options& options) {
  const Log log(options.input, Log::Mode::Read);
  const int64_t trials = log.total_trials();
  Result result{
      {{"trials", trials}, {"format", Log::format()}, {"basis", "measured"}, {"settings", Json::array()}},
      fmt::format("{}: {} trials, format {}\n", options.input, trials, Log::format())};
  for (const Setting& setting : log.settings()) {
    std::vector<Row> rows{{"key", "name", "trials", "default", "best", "speed-up", ""}};
    Json entries = Json::array();
    for (const Subject& subject : log.subjects(setting)) add_subject(log, setting, subject, rows, entries);
    Json described = to_json(setting);
    if (setting.device.is_emulated) result.json["basis"] = basis_of(setting.device);
    described.update(
        {{"basis", basis_of(setting.device)}, {"cpu_model", setting.device.cpu_model}, {"tasks", entries}});
    result.json["settings"].push_back(described);
    result.text += fmt::format("\n{} on {} ({}):\n{}", format_basis(setting.device), describe(setting),
                               setting.device.cpu_model, format_table("<<>>>><", rows));
  }
  return result;
}

}  // namespace hone
