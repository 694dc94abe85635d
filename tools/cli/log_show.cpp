// hone log show
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "codegen/cpu/kernel.h"
#include "support/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tuner/lookup/log_file.h"

namespace hone {
namespace {

constexpr size_t kLeastKeyDigits = 8;
constexpr size_t kTrialsShown = 5;

// The numbers of the subjects that --task names, by key. They count through the whole log, by name.
std::map<std::string, int> chosen_subjects(const Log& log, const std::string& selection) {
  std::map<std::pair<std::string, std::string>, int> numbers;
  for (const Setting& setting : log.settings()) {
    for (const Subject& subject : log.tried_subjects(setting)) numbers[{subject.name, subject.key}] = 0;
  }
  std::vector<int> all;
  std::vector<int> named;
  for (auto& [subject, number] : numbers) {
    all.push_back(number = static_cast<int>(all.size()) + 1);
    if (subject.first == selection ||
        (selection.size() >= kLeastKeyDigits && subject.second.starts_with(selection)))
      named.push_back(number);
  }
  const bool is_numbers =
      selection.size() < kLeastKeyDigits || selection.find_first_of(",-") != std::string::npos;
  if (!selection.empty() && named.empty() &&
      (all.empty() || !is_numbers || selection.find_first_not_of("0123456789,- ") != std::string::npos))
    throw InputError(
        "--task {}: the log has no such task; give a number, a name or a key that `hone log show` lists",
        selection);
  if (named.empty() || selection.empty()) named = parse_task_selection(selection, all);
  std::map<std::string, int> chosen;
  for (const auto& [subject, number] : numbers) {
    if (std::ranges::binary_search(named, number)) chosen[subject.second] = number;
  }
  return chosen;
}

Json summary_of(const Log& log, const Setting& setting, const Subject& subject, int index,
                std::vector<Row>& rows) {
  const std::optional<FinalRound> record = log.best(subject.key, setting);
  const FinalRound best = record.value_or(FinalRound());
  int64_t trials = 0;
  Json by_status = Json::object();
  std::vector<std::string> remarks;
  for (const auto& [status, count] : log.trial_counts(subject.key, setting)) {
    trials += count;
    by_status[std::string(to_text(status))] = count;
    if (status != Status::Ok) remarks.push_back(fmt::format("{} {}", count, to_text(status)));
  }
  if (record && subject.kind != "file" && best.generator != kGeneratorVersion)
    remarks.push_back(fmt::format("timed with generator {}", best.generator));
  rows.push_back({std::to_string(index), subject.key.substr(0, kLeastKeyDigits), abbreviated(subject.name),
                  std::to_string(trials), format_ms(best.default_ms), format_ms(best.winner_ms),
                  format_ratio(best.default_ms, best.winner_ms), fmt::to_string(fmt::join(remarks, ", "))});
  return {{"index", index},
          {"key", subject.key},
          {"name", subject.name},
          {"kind", subject.kind},
          {"trials", trials},
          {"statuses", by_status},
          {"default_ms", if_measured(best.default_ms)},
          {"best_ms", if_measured(best.winner_ms)},
          {"schedule", record ? Json(best.winner) : Json()},
          {"generator", best.generator}};
}

// The fastest trials, and the latest failures.
std::string details_of(const Log& log, const Setting& setting, const Subject& subject, Json& entry) {
  std::vector<Trial> trials = log.trials(subject.key, setting);
  const auto failed =
      std::ranges::stable_partition(trials, [](const Trial& each) { return each.status == Status::Ok; });
  const std::span verified(trials.begin(), failed.begin());
  std::ranges::stable_sort(verified, {}, &Trial::relative_time);
  entry.update({{"expression", subject.text}, {"fastest", Json::array()}, {"failures", Json::array()}});
  std::vector<Row> rows;
  for (const Trial& trial : verified.first(std::min(kTrialsShown, verified.size()))) {
    entry["fastest"].push_back({{"schedule", trial.configuration}, {"relative_time", trial.relative_time}});
    rows.push_back({fmt::format("{:.3f} of the default", trial.relative_time), trial.configuration});
  }
  for (const Trial& trial : std::span(failed).last(std::min(kTrialsShown, failed.size()))) {
    entry["failures"].push_back(
        {{"schedule", trial.configuration}, {"status", to_text(trial.status)}, {"message", trial.message}});
    rows.push_back({std::string(to_text(trial.status)), trial.configuration + ": " + trial.message});
  }
  return fmt::format("\n{}, key {}\n\n{}\nBest: {}\n{}", subject.name, subject.key, subject.text,
                     entry["schedule"].is_null() ? "none" : entry["schedule"].get<std::string>(),
                     format_table("<<", rows));
}

}  // namespace

Result show_log(const Options& options) {
  const Log log = read_log(options.input);
  std::vector<Setting> settings = log.settings();
  if (!options.device_name.empty()) device_named(settings, options.device_name);
  std::erase_if(settings, [&](const Setting& each) {
    return (!options.device_name.empty() && each.device.name != options.device_name) ||
           (!options.target.empty() && each.target != options.target) ||
           options.threads.value_or(each.threads) != each.threads;
  });
  const std::map<std::string, int> chosen = chosen_subjects(log, options.tasks);
  const int64_t trials = log.total_trials();
  Result result{{{"trials", trials},
                 {"format", Log::format()},
                 {"basis", basis_of(settings)},
                 {"settings", Json::array()}},
                fmt::format("{}: {} trials, format {}\n", options.input, trials, Log::format())};
  for (const Setting& setting : settings) {
    std::vector<Row> rows{{"task", "key", "name", "trials", "default", "best", "speed-up", ""}};
    Json entries = Json::array();
    std::string details;
    for (const Subject& subject : log.tried_subjects(setting)) {
      if (!chosen.contains(subject.key)) continue;
      entries.push_back(summary_of(log, setting, subject, chosen.at(subject.key), rows));
      if (!options.tasks.empty()) details += details_of(log, setting, subject, entries.back());
    }
    if (entries.empty() && !options.tasks.empty()) continue;
    Json described = to_json(setting);
    described.update(
        {{"basis", basis_of(setting.device)}, {"cpu_model", setting.device.cpu_model}, {"tasks", entries}});
    result.json["settings"].push_back(described);
    result.text += fmt::format("\n{} on {} ({}):\n{}{}", format_basis(setting.device), describe(setting),
                               setting.device.cpu_model, format_table("><<>>>><", rows), details);
  }
  return result;
}

}  // namespace hone
