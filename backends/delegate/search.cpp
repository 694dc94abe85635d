#include "backends/delegate/search.h"

#include <nlohmann/json.hpp>
#include <set>

#include "backends/npu/records.h"

namespace hone {
namespace {

using nlohmann::json;

constexpr size_t kMostCandidates = 256;

std::string text_of(const DelegateOptions& options) {
  return json(options).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string details_of(const BoardResult& result) {
  return json{
      {"first_run_ms", result.first_run_ms}, {"cpu_ms", result.cpu_ms}, {"parts", result.part_of_operator}}
      .dump();
}

// Each once, with whether it is tried whatever the limits.
std::vector<std::pair<DelegateOptions, bool>> order_of_trials(const std::vector<DelegateOptions>& candidates,
                                                              const Log* log, const Subject& subject,
                                                              const Setting& setting) {
  std::vector<std::pair<DelegateOptions, bool>> order;
  std::set<std::string> taken;
  const auto add = [&](const DelegateOptions& options, bool is_needed) {
    if (taken.insert(text_of(options)).second) order.emplace_back(options, is_needed);
  };
  add(candidates[0], true);
  std::set<std::string> logged;
  if (log != nullptr) {
    for (const FinalRound& round : npu_winners(*log, subject, setting))
      add(delegate_record_in(round).options, true);
    for (const Trial& trial : log->trials(subject.key, setting)) logged.insert(trial.configuration);
  }
  for (const bool is_logged : {false, true}) {
    for (const DelegateOptions& options : candidates) {
      if (logged.contains(text_of(options)) == is_logged) add(options, false);
    }
  }
  return order;
}

[[noreturn]] void give_up(const Board& board, const Trial& trial) {
  const std::string& path = board.delegate.path;
  switch (trial.status) {
    case Status::Refused: throw InputError("the delegate {} cannot be used: {}", path, trial.message);
    case Status::WrongOutput: throw Failure("the delegate {} is wrong: {}", path, trial.message);
    case Status::Crashed:
      throw Failure("the delegate {} crashed ({}); check that it was built for the board's TFLite", path,
                    trial.message);
    default: throw Failure("the delegate {} did not finish: {}", path, trial.message);
  }
}

}  // namespace

std::vector<DelegateOptions> delegate_candidates(const std::vector<std::string>& flags) {
  std::map<std::string, std::vector<std::string>> alternatives;
  for (const std::string& flag : flags) {
    const size_t sign = flag.find('=');
    if (sign == 0 || sign == std::string::npos)
      throw InputError("--delegate-option '{}' must be KEY=VALUE", flag);
    alternatives[flag.substr(0, sign)].push_back(flag.substr(sign + 1));
  }
  std::vector<DelegateOptions> candidates{{}};
  for (const auto& [key, values] : alternatives) {
    if (candidates.size() * values.size() > kMostCandidates)
      throw InputError("--delegate-option gives over {} combinations; try fewer at a time", kMostCandidates);
    std::vector<DelegateOptions> wider;
    for (const std::string& value : values) {
      for (const DelegateOptions& options : candidates) wider.emplace_back(options)[key] = value;
    }
    candidates = std::move(wider);
  }
  return candidates;
}

DelegateRecord delegate_record_in(const FinalRound& round) {
  const json details = json::parse(round.details);
  return {json::parse(round.winner), details.at("parts"), round.winner_ms, details.at("first_run_ms"),
          details.at("cpu_ms")};
}

DelegateReport tune_delegate(const Board& board, const NpuModel& model,
                             const std::vector<DelegateOptions>& candidates, Log* log, const Setting& setting,
                             const Limits& limits) {
  const Subject subject = subject_of_file(model);
  BoardContest contest(board, model);
  DelegateReport report;
  bool is_cut_short = false;  // Before a logged winner had its turn, which must then stay the record.
  for (const auto& [options, is_needed] : order_of_trials(candidates, log, subject, setting)) {
    if (!is_needed && !limits.allow_more_than(std::ssize(report.trials))) break;
    BoardResult result;
    try {
      result = contest.enter(text_of(options), {options});
    } catch (const OutOfTime&) {
      if (!contest.best()) throw;
      is_cut_short = is_needed;
      break;
    }
    if (result.trial.status == Status::Ok) result.trial.details = details_of(result);
    if (log != nullptr) log->add_trial(subject, setting, result.trial);
    report.trials.push_back(std::move(result.trial));
  }
  if (!contest.best()) give_up(board, report.trials[0]);

  const BoardResult& best = *contest.best();
  const FinalRound round{.winner = best.trial.configuration,
                         .winner_ms = best.ms,
                         .default_ms = contest.first_ms(),
                         .details = details_of(best)};
  if (log != nullptr && !is_cut_short) log->add_final_round(subject, setting, round);
  report.best = delegate_record_in(round);
  report.default_ms = round.default_ms;
  return report;
}

}  // namespace hone
