#include "driver/logs.h"

#include <algorithm>
#include <iostream>

#include "ir/targets/target.h"
#include "requests/selection.h"
#include "tuner/lookup/log_file.h"
#include "tuner/lookup/lookup.h"

namespace hone {
namespace {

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

void add_trials(std::vector<Trial> trials, SubjectSummary& summary) {
  const auto failed =
      std::ranges::stable_partition(trials, [](const Trial& each) { return each.status == Status::Ok; });
  const std::span verified(trials.begin(), failed.begin());
  std::ranges::stable_sort(verified, {}, &Trial::relative_time);
  std::ranges::copy(verified.first(std::min(kTrialsShown, verified.size())),
                    std::back_inserter(summary.fastest));
  std::ranges::copy(std::span(failed).last(std::min(kTrialsShown, failed.size())),
                    std::back_inserter(summary.latest_failures));
}

}  // namespace

std::vector<Setting> settings_in(const std::string& log) {
  return read_log(log).settings();
}

LogSummary summarize_log(const LogQuery& query) {
  const Log log = read_log(query.log);
  std::vector<Setting> settings = log.settings();
  if (!query.device_name.empty()) device_named(settings, query.device_name);
  std::erase_if(settings, [&](const Setting& each) {
    return (!query.device_name.empty() && each.device.name != query.device_name) ||
           (!query.target.empty() && each.target != query.target) ||
           query.threads.value_or(each.threads) != each.threads;
  });
  const std::map<std::string, int> chosen = chosen_subjects(log, query.tasks);

  LogSummary summary{Log::format(), log.total_trials()};
  for (const Setting& setting : settings) {
    std::vector<SubjectSummary>& subjects = summary.settings.emplace_back(SettingSummary{setting}).subjects;
    for (const Subject& subject : log.tried_subjects(setting)) {
      if (!chosen.contains(subject.key)) continue;
      const std::optional<FinalRound> best = log.best(subject.key, setting);
      const bool is_stale =
          best && subject.kind != SubjectKind::File && best->generator != generator_of(setting.target);
      subjects.push_back(
          {chosen.at(subject.key), subject, best, is_stale, log.trial_counts(subject.key, setting)});
      if (!query.tasks.empty()) add_trials(log.trials(subject.key, setting), subjects.back());
    }
  }
  return summary;
}

LogChange merge_logs(const MergeRequest& request) {
  std::vector<Log> others;
  for (const std::string& file : request.others) {
    if (std::error_code missing; std::filesystem::equivalent(file, request.log, missing)) continue;
    others.push_back(file == "-" ? read_export(std::cin, "standard input") : read_log(file));
  }
  Log log(request.log, Log::Mode::Write);
  return {log.merge(others), log.total_trials()};
}

LogChange prune_log(const PruneRequest& request) {
  Pruning pruning{.trials_kept = request.trials_kept, .is_dry_run = request.is_dry_run};
  const std::vector<Setting> settings = Log(request.log, Log::Mode::Read).settings();
  for (const std::string& name : request.dropped_devices)
    pruning.devices_dropped.push_back(device_named(settings, name));
  Log log(request.log, Log::Mode::Write);
  return {log.prune(pruning), log.total_trials()};
}

RowCounts export_log(const std::string& log, bool is_best_only, const LineSink& write) {
  return read_log(log).export_lines(is_best_only ? Log::Extent::BestOnly : Log::Extent::Whole, write);
}

void recover_log(const std::string& log) noexcept {
  roll_back(log);
}

}  // namespace hone
