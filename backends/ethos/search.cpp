#include "backends/ethos/search.h"

#include <algorithm>
#include <map>
#include <set>

#include "backends/ethos/space.h"
#include "support/hash.h"

namespace hone {
namespace {

EthosPoint point_for(const VelaOptions& options, const VelaResult& result) {
  return {to_text(options), result.cycles, result.sram_bytes, result.cpu_operators, result.ms};
}

// Vela's cycles leave out the CPU's work, so a choice that moves work there only looks faster.
bool keeps_work_on_npu(const EthosPoint& point, const Vela& vela) {
  return point.cpu_operators <= vela.defaults().cpu_operators;
}

int64_t limit_or_usual(int64_t sram_limit_bytes, const Vela& vela) {
  return sram_limit_bytes > 0 ? sram_limit_bytes : vela.defaults().sram_bytes;
}

std::optional<EthosPoint> fastest_within(const std::vector<EthosPoint>& front, int64_t sram_limit_bytes) {
  const auto beyond = std::ranges::upper_bound(front, sram_limit_bytes, {}, &EthosPoint::sram_bytes);
  return beyond == front.begin() ? std::nullopt : std::optional(*std::prev(beyond));
}

InputError nothing_fits(int64_t sram_limit_bytes, const std::vector<EthosPoint>& front) {
  return InputError("the model does not fit in {} bytes of SRAM; the least that Vela needs is --sram {}",
                    sram_limit_bytes, front.at(0).sram_bytes);
}

void require_use_of_npu(const Vela& vela) {
  const std::vector<Offload>& operators = vela.defaults().offloads.operators;
  const auto refused = std::ranges::find(operators, kCpu, &Offload::target);
  if (std::ranges::count(operators, kEthosU, &Offload::target) == 0 && refused != operators.end())
    throw InputError(
        "Ethos-U takes none of the model's operators, so there is nothing to tune; of '{}' ({}), Vela says: "
        "{}",
        refused->layer.name, refused->layer.op, refused->reason);
}

class EthosSearch {
 public:
  EthosSearch(const Vela& vela, const NpuModel& model, Log& log, int64_t sram_limit_bytes,
              const std::optional<EthosBoard>& board)
      : vela_(vela),
        log_(log),
        subject_(subject_of_file(model)),
        asked_bytes_(sram_limit_bytes),
        estimated_(log.add_setting({.device = vela_as_device(),
                                    .target = vela.setup().accelerator,
                                    .accelerator = describe_system(vela)})),
        report_{.setting = estimated_} {
    for (const Trial& trial : log.trials(subject_.key, estimated_)) {
      if (const std::optional<EthosPoint> point = point_of(trial, vela)) known_[point->options] = point;
    }
    if (!board) return;
    report_.setting = log.add_setting({.device = board->device,
                                       .target = estimated_.target,
                                       .threads = board->board.delegate.threads,
                                       .accelerator = estimated_.accelerator});
    contest_.emplace(board->board, model);
    delegate_options_ = board->options;
  }

  EthosReport run(const Limits& limits) {
    const std::vector<FinalRound> winners = npu_winners(log_, subject_, report_.setting);
    if (asked_bytes_ == 0 && !winners.empty()) asked_bytes_ = sram_limit_in(winners[0]);
    report_.sram_limit_bytes = limit_or_usual(asked_bytes_, vela_);

    const std::vector<VelaOptions> opening = opening_options(vela_, asked_bytes_);
    try {
      search(opening, winners, limits);
    } catch (const OutOfTime&) {
      if (!fastest()) throw;
    }

    conclude(estimated_, estimates(), opening);
    if (contest_ && measured_.empty()) throw Failure("nothing ran right on the board: {}", board_failure_);
    if (contest_) conclude(report_.setting, measured_, opening);
    return report_;
  }

 private:
  void search(const std::vector<VelaOptions>& opening, const std::vector<FinalRound>& winners,
              const Limits& limits) {
    // Until the cutoff: the defaults, what it takes to find something that fits, and the log's best.
    for (const VelaOptions& options : opening) {
      if (visited_.empty() || !fastest() || limits.allow_more_than(report_.trials)) try_out(options);
    }
    for (const std::string& text : logged_options(winners)) {
      if (const std::optional<VelaOptions> options = parse_vela_options(text)) try_out(*options);
    }
    const auto try_all = [&](const std::vector<VelaOptions>& list) {
      for (const VelaOptions& options : list) {
        if (limits.allow_more_than(report_.trials)) try_out(options);
      }
    };
    try_all(further_options(vela_, asked_bytes_));
    for (std::string centre = "?"; fastest() && fastest()->options != centre;) {
      const EthosPoint best = fastest().value();
      centre = best.options;
      try_all(options_near(parse_vela_options(centre).value_or(VelaOptions()), best.sram_bytes));
    }
  }

  // A board's time is dear, so it is given only the winners.
  std::vector<std::string> logged_options(const std::vector<FinalRound>& winners) const {
    std::vector<std::string> texts;
    for (const FinalRound& round : winners) {
      texts.push_back(round.winner);
      for (const EthosPoint& point : contest_ ? std::vector<EthosPoint>() : front_in(round))
        texts.push_back(point.options);
    }
    return texts;
  }

  // Those with the fewest flags come first, and so win a tie.
  std::vector<EthosPoint> estimates() const {
    std::vector<EthosPoint> points;
    for (const auto& [text, point] : known_) {
      if (point && keeps_work_on_npu(*point, vela_)) points.push_back(*point);
    }
    std::ranges::stable_sort(points, {}, [](const EthosPoint& each) { return each.options.size(); });
    return points;
  }

  std::optional<EthosPoint> fastest() const {
    return fastest_within(front_of(contest_ ? measured_ : estimates()), report_.sram_limit_bytes);
  }

  bool is_worth_measuring(const std::optional<EthosPoint>& point) const {
    return contest_ && point && keeps_work_on_npu(*point, vela_) &&
           point->sram_bytes <= report_.sram_limit_bytes;
  }

  void try_out(const VelaOptions& options) {
    const std::string text = to_text(options);
    const bool is_known = known_.contains(text);
    if (!visited_.insert(text).second || (is_known && !is_worth_measuring(known_[text]))) return;
    const VelaResult result = text.empty() ? vela_.defaults() : vela_.compile(options);
    if (!is_known) log_estimate(options, result);
    if (is_worth_measuring(known_[text]) && files_measured_.insert(hash_of(result.deployable)).second)
      measure(known_[text].value(), result.deployable);
  }

  void record(const Setting& setting, const Trial& trial) {
    log_.add_trial(subject_, setting, trial);
    ++report_.trials;
    report_.failures += static_cast<int>(trial.status != Status::Ok);
  }

  void log_estimate(const VelaOptions& options, const VelaResult& result) {
    Trial trial{.configuration = to_text(options), .status = Status::BuildFailed, .message = result.error};
    std::optional<EthosPoint>& point = known_[trial.configuration];
    if (result.error.empty()) {
      point = point_for(options, result);
      trial = {.configuration = point->options,
               .samples_ms = {result.ms},
               .relative_time = result.ms / vela_.defaults().ms,
               .details = details_of(*point, vela_)};
    }
    // As for a task, the default is no trial.
    if (visited_.size() > 1 || !point) record(estimated_, trial);
  }

  void measure(EthosPoint point, const std::string& deployable) {
    BoardResult result = contest_->enter(point.options, {delegate_options_, deployable});
    result.trial.details = details_of(point, vela_);
    if (result.trial.status == Status::Ok) {
      if (measured_.empty()) first_estimate_ms_ = point.ms;
      result.trial.predicted_relative_time = point.ms / first_estimate_ms_;
      // What did not clearly beat the best so far is not taken to be faster.
      point.ms = std::max(result.ms, contest_->best().value().ms);
      measured_.push_back(point);
    } else {
      board_failure_ = result.trial.message;
    }
    record(report_.setting, result.trial);
  }

  void conclude(const Setting& setting, const std::vector<EthosPoint>& points,
                const std::vector<VelaOptions>& opening) {
    report_.front = front_of(points);
    const std::optional<EthosPoint> best = fastest_within(report_.front, report_.sram_limit_bytes);
    if (!best) throw nothing_fits(report_.sram_limit_bytes, report_.front);
    report_.best = *best;
    const auto standard = std::ranges::find(points, to_text(opening[0]), &EthosPoint::options);
    const bool fits = standard != points.end() && standard->sram_bytes <= report_.sram_limit_bytes;
    report_.standard = fits ? std::optional(*standard) : std::nullopt;
    log_.add_final_round(subject_, setting,
                         {.winner = best->options,
                          .winner_ms = best->ms,
                          .default_ms = fits ? standard->ms : 0,
                          .details = details_of(report_.front, asked_bytes_, vela_)});
  }

  const Vela& vela_;
  Log& log_;
  Subject subject_;
  int64_t asked_bytes_;
  Setting estimated_;
  EthosReport report_;
  std::map<std::string, std::optional<EthosPoint>> known_;  // Empty where Vela failed.
  std::set<std::string> visited_;                           // In this run.

  std::optional<BoardContest> contest_;
  DelegateOptions delegate_options_;
  std::set<Hash> files_measured_;
  std::vector<EthosPoint> measured_;
  double first_estimate_ms_ = 0;
  std::string board_failure_;
};

}  // namespace

// Everything is compiled afresh, as the record may be from another version of Vela.
EthosChoice choose_for_ethos(const Vela& vela, const std::optional<FinalRound>& record, bool is_measured,
                             int64_t sram_limit_bytes) {
  if (sram_limit_bytes == 0 && record) sram_limit_bytes = sram_limit_in(*record);
  const int64_t limit = limit_or_usual(sram_limit_bytes, vela);
  std::vector<EthosPoint> points;
  std::optional<EthosChoice> best;
  const auto consider = [&](const VelaOptions& options) {
    VelaResult result = to_text(options).empty() ? vela.defaults() : vela.compile(options);
    if (!result.error.empty() || !keeps_work_on_npu(point_for(options, result), vela)) return;
    points.push_back(point_for(options, result));
    if (result.sram_bytes <= limit && (!best || result.cycles < best->result.cycles))
      best = {options, std::move(result)};
  };

  const std::optional<EthosPoint> logged = record ? fastest_within(front_in(*record), limit) : std::nullopt;
  if (const std::optional<VelaOptions> options = logged ? parse_vela_options(logged->options) : std::nullopt)
    consider(*options);
  const bool is_tuned = best.has_value();
  const std::vector<VelaOptions> opening = opening_options(vela, sram_limit_bytes);
  // An estimate never overrules a board, which has compared all that fits the record's own limit.
  if (!is_tuned || !is_measured || limit > limit_or_usual(sram_limit_in(*record), vela)) consider(opening[0]);
  if (!best) std::ranges::for_each(std::span(opening).subspan(1), consider);
  if (!best) throw nothing_fits(limit, front_of(points));
  best->is_tuned = is_tuned;
  return *std::move(best);
}

EthosReport tune_for_ethos(const Vela& vela, const NpuModel& model, Log& log, int64_t sram_limit_bytes,
                           const std::optional<EthosBoard>& board, const Limits& limits) {
  require_use_of_npu(vela);
  return EthosSearch(vela, model, log, sram_limit_bytes, board).run(limits);
}

}  // namespace hone
