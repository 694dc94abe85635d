#include "tools/cli/whole_model.h"

#include <algorithm>
#include <list>

#include "codegen/kernel.h"
#include "cost_model/statistics.h"
#include "tools/cli/compiled_folder.h"
#include "tools/cli/format.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"
#include "tuner/cover.h"
#include "tuner/race.h"

namespace hone {
namespace {

constexpr double kMsTimingAlone = 300;
constexpr int kRoundsInTurns = 7;

RoundTimes time_in_turns(std::list<CompiledFolder>& models) {
  if (models.size() == 1) return {models.front().time_ms(kMsTimingAlone)};
  RoundTimes times(models.size());
  for (int round = 0; round < kRoundsInTurns; ++round) {
    auto own = times.begin();
    for (CompiledFolder& model : models) own++->push_back(model.sample_ms());
  }
  return times;
}

}  // namespace

void time_whole_model(const Workload& workload, Log& log, const TuneReport& report, const BuildCache& cache,
                      const Options& device, Result& result) {
  result.json["model_ms"] = nullptr;
  if (std::ranges::any_of(report.tasks, [](const TunedTask& task) {
        return task.state.best_ms <= 0 && !task.problem_is_input;
      })) {
    result.text += "Not every task has a verified kernel yet, so the whole model was not timed.\n";
    return;
  }
  const Setting& setting = report.setting;
  std::vector<Cover> covers{{}};
  if (Cover fused = fastest_cover(workload, log, setting); !fused.empty()) covers.push_back(std::move(fused));

  std::list<CompiledFolder> models;
  for (const Cover& cover : covers) {
    const Workload fused = with_groups(workload, cover);
    const WorkFolder folder;
    Options bench = device;
    bench.folder = folder.path();
    write_folder(bench.folder,
                 compile_folder(fused, choose_schedules(fused.tasks, &log, {setting, setting}, cache),
                                empty_library("model", setting, target_choice(bench)), cache));
    CompiledFolder& model = models.emplace_back(bench);
    model.bind(model.only_entry());
  }
  const RoundTimes times = time_in_turns(models);
  const size_t winner = fastest_of(times);
  const double unfused_ms = median(times[0]);
  const double model_ms = unfused_ms * ratio_to_incumbent(times, winner);
  FinalRound round{to_text(covers[winner]), model_ms, unfused_ms, kGeneratorVersion};
  for (size_t k = 0; k < covers.size(); ++k) round.entrants.push_back({to_text(covers[k]), times[k]});
  log.add_final_round(subject_of_model(workload), setting, round);

  result.json["model_ms"] = model_ms;
  result.text += fmt::format("The whole model takes {}, and its tasks timed apart add up to {}.\n",
                             format_ms(model_ms), format_ms(weighted_times(report).best_ms));
  if (winner > 0)
    result.text += fmt::format("That is with {} fused segment(s); without them it takes {}.\n",
                               covers[winner].size(), format_ms(unfused_ms));
}

}  // namespace hone
