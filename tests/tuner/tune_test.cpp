#include "tuner/search/tune.h"

#include "backends/cpu/backend.h"
#include "backends/native/settings.h"
#include "codegen/toolchain.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"
#include "support/checks.h"
#include "support/hash.h"
#include "tuner/build/compile.h"

namespace hone {
namespace {

using testing::HasSubstr;

std::vector<ListedTask> dense(int columns = 40) {
  return parse_task_list(fmt::format(R"(task dense {{
    input x: f32[24, 16]
    const w: f32[16, {0}]
    output y[i: 24, j: {0}] = sum(k: 16) x[i, k] * w[k, j] }})",
                                     columns),
                         "dense");
}

class Tuning : public testing::Test {
 public:
  std::map<std::string, std::string> compiled(const std::vector<ListedTask>& tasks) {
    const ChosenSetting chosen =
        choose_setting(cpu_backend(), {.destination = {.devices = {"local"}}}, &log, tasks);
    Library library = cpu_backend().empty_library(chosen.compile_for, {}, false);
    library.prefix = "k";
    library = with_kernels(library, choose_schedules(tasks, &log, chosen, {}), built_programs(), {});
    std::map<std::string, std::string> files;
    for (const auto& [name, contents] : cpu_backend().emit(library, nullptr, false))
      files[name] = contents.bytes();
    return files;
  }

  WorkFolder folder;
  Log log{folder.path_of("t.db"), Log::Mode::Write};
  Setting setting =
      cpu_backend().setting_for(probe_device(cpu_backend(), built_programs().runners[0]), {.threads = 1});
};

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest asks for it.
class Faults : public Tuning, public testing::WithParamInterface<std::pair<const char*, Status>> {};

TEST_P(Faults, CostOneTrialEachAndNeverWin) {
  const auto [fault, status] = GetParam();
  const Programs programs{built_programs().runners, {HONE_BIN "/faulty-worker", fault}};
  const bool is_slow = status == Status::TimedOut || status == Status::BuildTimedOut;
  const std::string key = task_key(dense()[0].task.value());
  TuneOptions options{.limits = {.trials = 200}};
  if (status == Status::BuildTimedOut) options.build_timeout = std::chrono::seconds(6);
  const auto is_spoiled = [](const Trial& trial) { return hash_of(trial.configuration).low % 2 != 0; };
  // A spoiled kernel must follow a right one, whose output it may find in place.
  options.limits.is_interrupted = [&] {
    const std::vector<Trial> trials = log.trials(key, setting);
    const auto right = std::ranges::find_if_not(trials, is_spoiled);
    return right != trials.end() && std::any_of(is_slow ? trials.begin() : right, trials.end(), is_spoiled);
  };
  const TuneReport report = tune(dense(), log, setting, programs, options);

  EXPECT_EQ(report.tasks[0].problem, "");
  EXPECT_GT(report.failures, 0);
  for (const Trial& trial : log.trials(key, setting)) {
    if (!is_spoiled(trial)) continue;
    EXPECT_EQ(trial.status, status) << trial.message;
    EXPECT_THAT(trial.samples_ms, testing::IsEmpty());
    EXPECT_THAT(trial.incumbent_samples_ms, testing::IsEmpty()) << "it must fail before it is timed";
    EXPECT_NE(trial.configuration, log.best(key, setting).value().winner);
  }
}
INSTANTIATE_TEST_SUITE_P(OfCandidates, Faults,
                         testing::Values(std::pair("corrupts", Status::WrongOutput),
                                         std::pair("writes-nothing", Status::WrongOutput),
                                         std::pair("strays", Status::WrongOutput),
                                         std::pair("crashes", Status::Crashed),
                                         std::pair("hangs", Status::TimedOut),
                                         std::pair("build-aborts", Status::BuildFailed),
                                         std::pair("build-hangs", Status::BuildTimedOut)),
                         [](const auto& info) { return std::to_string(info.index); });

TEST_F(Tuning, AKernelThatIsOnlyRightOnNoiseNeverWins) {
  Programs programs = built_programs();
  programs.worker = {HONE_BIN "/faulty-worker", "drifts"};
  const TunedTask tuned = tune(dense(), log, setting, programs, {.limits = {.trials = 6}}).tasks[0];
  const Task task = dense()[0].task.value();
  EXPECT_EQ(tuned.state.best_schedule, to_text(make_space(task, setting).plain_schedule().schedule()));
  EXPECT_THAT(log.trials(task_key(task), setting).at(0).message, HasSubstr("on bright inputs"));
}

TEST_F(Tuning, NamesTheFailingStageWhenNothingBuilds) {
  const TuneReport report =
      tune(dense(), log, setting, {built_programs().runners, {"false"}}, {.limits = {.trials = 3}});
  EXPECT_THAT(report.tasks[0].problem, HasSubstr("building the plain kernel"));
  EXPECT_EQ(log.total_trials(), 0);
}

TEST_F(Tuning, DoesNotSearchOnAReferenceThatProvesNothing) {
  for (const auto& [body, cause] : {std::pair("select(i < 20, abs(x[i]), 0.0)", "saturated"),
                                    std::pair("log(-1 - abs(x[i]))", "not finite")}) {
    const auto tasks =
        parse_task_list(fmt::format("task t {{ input x: f32[999] output y[i: 999] = {} }}", body), "t");
    const TunedTask tuned = tune(tasks, log, setting, built_programs(), {.limits = {.trials = 1}}).tasks[0];
    EXPECT_THAT(tuned.state.warning, HasSubstr(cause));
    EXPECT_EQ(tuned.state.trials, 0);
    EXPECT_TRUE(RecordFinder(log, setting).find(tasks[0]).best);
  }
}

TEST_F(Tuning, AFaultThatAllKernelsShareIsFoundByTheEvaluator) {
  const Programs programs{built_programs().runners, {HONE_BIN "/faulty-worker", "corrupts-all"}};
  EXPECT_THAT(tune(dense(), log, setting, programs, {.limits = {.trials = 1}}).tasks[0].problem,
              HasSubstr("the evaluator gives"));
  EXPECT_FALSE(RecordFinder(log, setting).find(dense()[0]).best);
}

TEST_F(Tuning, ASecondRunRepeatsNoTrial) {
  for (int run = 0; run < 2; ++run)
    EXPECT_EQ(tune(dense(), log, setting, built_programs(), {.limits = {.trials = 6}}).trials, 6);
  std::set<std::string> distinct;
  for (const Trial& trial : log.trials(task_key(dense()[0].task.value()), setting))
    distinct.insert(trial.configuration);
  EXPECT_EQ(distinct.size(), 12);
}

TEST_F(Tuning, AMissNamesTheNearestRecordAndWhatDiffers) {
  tune(dense(), log, setting, built_programs(), {.limits = {.trials = 1}});
  RecordFinder finder(log, setting);
  EXPECT_TRUE(finder.find({.task = parse_task(canonical_text(dense()[0].task.value()))}).best);
  EXPECT_THAT(finder.find(dense(48)[0]).miss,
              testing::AllOf(HasSubstr("nearest is 'dense'"), HasSubstr("[16, 40]"), HasSubstr("[16, 48]")));
}

TEST_F(Tuning, AnotherDevicesRecordsChangeNoByte) {
  const std::vector<ListedTask> tasks = dense();
  tune(tasks, log, setting, built_programs(), {.limits = {.trials = 1}});
  const std::map<std::string, std::string> before = compiled(tasks);

  Setting other = setting;
  other.device.cpu_model = "Another CPU";
  log.add_setting(other);
  const Subject subject{task_key(tasks[0].task.value())};
  log.add_trial(subject, other, {});
  log.add_final_round(subject, other, {"s0 stored loops tile=1,1,1 block=0,0 order=0,1", 1e-9, 1});
  EXPECT_TRUE(compiled(tasks) == before);
  EXPECT_THAT(refusal_of([&] { choose_setting(cpu_backend(), {}, &log, tasks); }),
              HasSubstr("--device another-cpu"));
}

}  // namespace
}  // namespace hone
