#include "tuner/history.h"

#include <algorithm>
#include <utility>

#include "codegen/kernel.h"
#include "cost_model/prior.h"
#include "ir/error.h"
#include "ir/task_parser.h"
#include "tuner/device.h"

namespace hone {
namespace {

// Bounds the start of a run to about a second, however long the log.
constexpr int64_t kMostTrialsRecalled = 4000;
constexpr int64_t kMostTasksRecalled = 100;

}  // namespace

Space make_space(const Task& task, const Setting& setting) {
  return {task, target_of(setting), prior_cycles};
}

std::optional<ScheduledTask> revive(Space& space, const std::string& configuration) {
  try {
    return space.apply(parse_schedule(configuration));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<Measured> measured_among(Space& space, const std::vector<Trial>& trials) {
  std::vector<Measured> measured;
  for (const Trial& trial : trials) {
    if (trial.status != Status::Ok || trial.generator != kGeneratorVersion || trial.relative_time <= 0)
      continue;
    if (auto scheduled = revive(space, trial.configuration))
      measured.push_back({*std::move(scheduled), trial.relative_time});
  }
  return measured;
}

void learn_from_log(const Log& log, const Setting& setting, const std::set<std::string>& except,
                    LearnedModel& model, Precedents& precedents) {
  std::vector<Subject> subjects = log.subjects(setting);
  std::erase_if(subjects, [&](const Subject& subject) {
    return except.contains(subject.key) || subject.kind == "model";
  });
  subjects.erase(subjects.begin(), subjects.end() - std::min(std::ssize(subjects), kMostTasksRecalled));
  for (const Subject& subject : subjects) {
    std::optional<Space> space;
    try {
      space = make_space(parse_task(subject.text), setting);
    } catch (const InputError&) {
      continue;  // A later Hone's task language.
    }
    const std::optional<ScheduledTask> winner = revive(*space, log.best(subject.key, setting).value().winner);
    if (winner) precedents.add(subject.key, *space, *winner);
    for (const Measured& each : measured_among(
             *space, log.trials(subject.key, setting, kMostTrialsRecalled / std::ssize(subjects)))) {
      model.observe(subject.key, features_of(each.scheduled, space->target()), each.relative_time);
    }
  }
}

}  // namespace hone
