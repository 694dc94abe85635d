#include "tuner/search/history.h"

#include <algorithm>
#include <utility>

#include "cost_model/prior.h"
#include "ir/text/task_parser.h"
#include "support/error.h"
#include "tuner/measure/device.h"

namespace hone {
namespace {

// Bounds the start of a run to about a second, however long the log.
constexpr int64_t kMostTrialsRecalled = 4000;
constexpr int64_t kMostTasksRecalled = 100;

}  // namespace

Space make_space(const Task& task, const Setting& setting) {
  return {task, target_of(setting), prior_cycles};
}

std::optional<ScheduledTask> logged_schedule(Space& space, const std::string& configuration) {
  try {
    return space.apply(parse_schedule(configuration));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<Measured> measured_among(Space& space, const std::vector<Trial>& trials) {
  std::vector<Measured> measured;
  for (const Trial& trial : trials) {
    if (trial.status != Status::Ok || trial.generator != space.target().isa.arch->generator ||
        trial.relative_time <= 0)
      continue;
    if (auto scheduled = logged_schedule(space, trial.configuration))
      measured.push_back({*std::move(scheduled), trial.relative_time});
  }
  return measured;
}

void learn_from_log(const Log& log, const Setting& setting, const std::set<std::string>& except,
                    LearnedModel& model, WarmStarts& warm_starts) {
  std::vector<Subject> subjects = log.subjects(setting);
  std::erase_if(subjects, [&](const Subject& subject) {
    return except.contains(subject.key) || subject.kind == SubjectKind::Model;
  });
  subjects.erase(subjects.begin(), subjects.end() - std::min(std::ssize(subjects), kMostTasksRecalled));
  for (const Subject& subject : subjects) {
    std::optional<Space> space;
    try {
      space = make_space(parse_task(subject.text), setting);
    } catch (const InputError&) {
      continue;  // A later Hone's task language.
    }
    const std::optional<ScheduledTask> winner =
        logged_schedule(*space, log.best(subject.key, setting).value().winner);
    if (winner) warm_starts.add(subject.key, *space, *winner);
    for (const Measured& each : measured_among(
             *space, log.trials(subject.key, setting, kMostTrialsRecalled / std::ssize(subjects)))) {
      model.observe(subject.key, features_of(each.scheduled, space->target()), each.relative_time);
    }
  }
}

}  // namespace hone
