// hone log show
#include <fmt/format.h>

#include <algorithm>

#include "tools/cli/commands.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

Json summary_of(const SubjectSummary& summary, std::vector<Row>& rows) {
  const Subject& subject = summary.subject;
  const FinalRound best = summary.best.value_or(FinalRound());
  int64_t trials = 0;
  Json by_status = Json::object();
  std::vector<std::string> remarks;
  for (const auto& [status, count] : summary.trial_counts) {
    trials += count;
    by_status[std::string(to_text(status))] = count;
    if (status != Status::Ok) remarks.push_back(fmt::format("{} {}", count, to_text(status)));
  }
  if (summary.is_stale) remarks.push_back(fmt::format("timed with generator {}", best.generator));
  rows.push_back({std::to_string(summary.index), subject.key.substr(0, kLeastKeyDigits),
                  abbreviated(subject.name), std::to_string(trials), format_ms(best.default_ms),
                  format_ms(best.winner_ms), format_ratio(best.default_ms, best.winner_ms),
                  fmt::to_string(fmt::join(remarks, ", "))});
  return {{"index", summary.index},
          {"key", subject.key},
          {"name", subject.name},
          {"kind", to_text(subject.kind)},
          {"trials", trials},
          {"statuses", by_status},
          {"default_ms", if_measured(best.default_ms)},
          {"best_ms", if_measured(best.winner_ms)},
          {"schedule", summary.best ? Json(best.winner) : Json()},
          {"generator", best.generator}};
}

std::string details_of(const SubjectSummary& summary, Json& entry) {
  const Subject& subject = summary.subject;
  entry.update({{"expression", subject.text}, {"fastest", Json::array()}, {"failures", Json::array()}});
  std::vector<Row> rows;
  for (const Trial& trial : summary.fastest) {
    entry["fastest"].push_back({{"schedule", trial.configuration}, {"relative_time", trial.relative_time}});
    rows.push_back({fmt::format("{:.3f} of the default", trial.relative_time), trial.configuration});
  }
  for (const Trial& trial : summary.latest_failures) {
    entry["failures"].push_back(
        {{"schedule", trial.configuration}, {"status", to_text(trial.status)}, {"message", trial.message}});
    rows.push_back({std::string(to_text(trial.status)), trial.configuration + ": " + trial.message});
  }
  return fmt::format("\n{}, key {}\n\n{}\nBest: {}\n{}", subject.name, subject.key, subject.text,
                     entry["schedule"].is_null() ? "none" : entry["schedule"].get<std::string>(),
                     format_table("<<", rows));
}

}  // namespace

Printout show_command(const LogQuery& query) {
  const auto [format, trials, settings] = summarize_log(query);
  Basis basis = Basis::Measured;
  for (const SettingSummary& each : settings) basis = std::max(basis, basis_of(each.setting.device));
  Printout printout{
      {{"trials", trials}, {"format", format}, {"basis", to_text(basis)}, {"settings", Json::array()}},
      fmt::format("{}: {} trials, format {}\n", query.log, trials, format)};
  for (const auto& [setting, subjects] : settings) {
    std::vector<Row> rows{{"task", "key", "name", "trials", "default", "best", "speed-up", ""}};
    Json entries = Json::array();
    std::string details;
    for (const SubjectSummary& subject : subjects) {
      entries.push_back(summary_of(subject, rows));
      if (!query.tasks.empty()) details += details_of(subject, entries.back());
    }
    if (entries.empty() && !query.tasks.empty()) continue;
    Json described = to_json(setting);
    described.update({{"basis", to_text(basis_of(setting.device))},
                      {"cpu_model", setting.device.cpu_model},
                      {"tasks", entries}});
    printout.json["settings"].push_back(described);
    printout.text += fmt::format("\n{} on {} ({}):\n{}{}", format_basis(setting.device), describe(setting),
                                 setting.device.cpu_model, format_table("><<>>>><", rows), details);
  }
  return printout;
}

}  // namespace hone
