// hone tune, for an NPU
#include <fmt/format.h>

#include <algorithm>

#include "tools/cli/format.h"
#include "tools/cli/npu.h"
#include "tools/cli/offloads.h"
#include "tuner/delegate_search.h"
#include "tuner/ethos_search.h"

namespace hone {
namespace {

constexpr const char* kEthosDelegate = "libethosu_delegate.so";

Result result_for(const Setting& setting, int64_t trials, int64_t failures, double default_ms,
                  double best_ms) {
  const Json times{{"default_ms", if_measured(default_ms)}, {"best_ms", if_measured(best_ms)}};
  Result result{{{"trials", trials},
                 {"failed_trials", failures},
                 {"basis", basis_of(setting.device)},
                 {"tasks", Json::array({{{"index", 1}}})}}};
  result.json["tasks"][0].update(times);
  result.json.update(times);
  result.json.update(to_json(setting));
  return result;
}

Json to_json(const EthosPoint& point) {
  return {{"options", point.options},
          {"cycles", point.cycles},
          {"sram_bytes", point.sram_bytes},
          {"ms", point.ms}};
}

Result summarize(const EthosReport& report) {
  const EthosPoint& best = report.best;
  const double default_ms = report.standard ? report.standard->ms : 0;
  Result result = result_for(report.setting, report.trials, report.failures, default_ms, best.ms);
  result.json.update({{"sram_limit_bytes", report.sram_limit_bytes},
                      {"default", report.standard ? to_json(*report.standard) : Json()},
                      {"best", to_json(best)},
                      {"front", Json::array()}});
  std::vector<Row> rows{
      {"SRAM, B", "cycles, estimated", "time, " + basis_of(report.setting.device), "", "Vela's options"}};
  for (const EthosPoint& point : report.front) {
    result.json["front"].push_back(to_json(point));
    const char* remark = point.sram_bytes > report.sram_limit_bytes
                             ? "too large"
                             : (point.options == best.options ? "best" : "");
    rows.push_back({std::to_string(point.sram_bytes), std::to_string(point.cycles), format_ms(point.ms),
                    remark, point.options.empty() ? "its defaults" : point.options});
  }
  result.text =
      format_table(">>><<", rows) +
      fmt::format("\n{} trials ({} failed), {} on {}.\nWithin {} bytes of SRAM the best takes {}; ",
                  report.trials, report.failures, basis_of(report.setting.device), describe(report.setting),
                  report.sram_limit_bytes, format_ms(best.ms)) +
      (report.standard ? fmt::format("Vela's defaults take {:.4f}x as long, in {} bytes.\n",
                                     best.ms > 0 ? default_ms / best.ms : 1, report.standard->sram_bytes)
                       : "Vela's defaults do not fit, or failed on the board.\n");
  if (best.cpu_operators > 0)
    result.text += fmt::format(
        "{} operator(s) stay on the CPU, and no estimate counts their time; `hone tasks` says why.\n",
        best.cpu_operators);
  return result;
}

Result tune_with_vela(const Options& options, const NpuModel& model, const Limits& limits) {
  const Vela vela = vela_for(options, options.target, model);
  std::optional<EthosBoard> board;
  if (!options.devices.empty() || !options.delegate.empty()) {
    const std::vector<DelegateOptions> candidates = delegate_candidates(options.delegate_options);
    if (candidates.size() > 1)
      throw InputError("for Ethos-U, Hone searches Vela's options; give each --delegate-option one value");
    const auto [reached, device] =
        board_for(options, options.delegate.empty() ? kEthosDelegate : options.delegate);
    board = {reached, device, candidates[0]};
  }
  Log log(options.log, Log::Mode::Write);
  return summarize(tune_for_ethos(vela, model, log, options.sram_bytes, board, limits));
}

// With what is left of the limits.
void add_own_code(const Options& options, const Limits& limits, const DelegateRecord& delegate,
                  Result& result) {
  Options own = options;
  own.target = "cpu";
  own.delegate_options.clear();
  const int64_t trials = result.json["trials"];
  if (limits.seconds)
    own.time = fmt::format("{:.3f}s", std::max(*limits.seconds - limits.seconds_taken(), 0.0));
  if (own.trials) own.trials = std::max<int64_t>(*own.trials - trials, 0);
  Result cpu;
  try {
    cpu = tune_tasks(own);
  } catch (const InputError& error) {
    cpu.error = error.what();
  } catch (const OutOfTime&) {
    cpu.error = "--time ran out";
  }
  const Json ms = cpu.json.value("model_ms", Json());
  result.json["trials"] = trials + cpu.json.value("trials", 0);
  result.json["hone_cpu_ms"] = ms;
  if (ms.is_null()) {
    result.text += fmt::format("Hone's own CPU code has no time to set beside it: {}\n",
                               cpu.error.empty() ? "the run was too short" : cpu.error);
    return;
  }
  const bool npu_wins = delegate.ms < ms.get<double>();
  result.json["faster"] = npu_wins ? options.target : own.target;
  result.text += fmt::format("Hone's own CPU code takes {}, so {} is {} as fast.\n", format_ms(ms),
                             npu_wins ? "the delegate" : "Hone's code (--target cpu)",
                             npu_wins ? format_ratio(ms, delegate.ms) : format_ratio(delegate.ms, ms));
}

Result tune_with_delegate(const Options& options, const NpuModel& model, const Limits& limits) {
  if (!options.delegate.empty())
    throw InputError("--delegate is for an Ethos-U board; --target names this one");
  const std::vector<DelegateOptions> candidates = delegate_candidates(options.delegate_options);
  const auto [board, device] = board_for(options, delegate_in(options.target));
  Log log(options.log, Log::Mode::Write);
  const Setting setting = log.add_setting({device, options.target, board.delegate.threads});
  const DelegateReport report = tune_delegate(board, model, candidates, &log, setting, limits);

  const DelegateRecord& best = report.best;
  const auto failures =
      std::ranges::count_if(report.trials, [](const Trial& trial) { return trial.status != Status::Ok; });
  Result result = result_for(setting, std::ssize(report.trials), failures, report.default_ms, best.ms);
  result.json.update({{"delegate_options", best.options},
                      {"first_run_ms", best.first_run_ms},
                      {"interpreter_cpu_ms", best.cpu_ms}});
  std::vector<Row> rows{{"options", "time", ""}};
  for (const Trial& trial : report.trials)
    rows.push_back({trial.configuration, format_ms(trial.relative_time * report.default_ms), trial.message});
  const Offloads offloads = offloads_to(board.delegate.path, model.outline, best.part_of_operator);
  result.text =
      format_table("<><", rows) + "\n" + summary_of(offloads) +
      fmt::format(
          "{} on {}:\nThe delegate takes {}, after a first run of {}.\nThe interpreter alone takes {}.\n",
          format_basis(device), describe(setting), format_ms(best.ms), format_ms(best.first_run_ms),
          format_ms(best.cpu_ms));
  add_offloads(offloads, options, result);
  if (!limits.is_interrupted()) add_own_code(options, limits, best, result);
  return result;
}

}  // namespace

Result tune_on_npu(const Options& options, const Limits& limits) {
  const NpuModel model = npu_model_for(options);
  Result result = delegate_in(options.target).empty() ? tune_with_vela(options, model, limits)
                                                      : tune_with_delegate(options, model, limits);
  result.json["seconds"] = limits.seconds_taken();
  return result;
}

}  // namespace hone
