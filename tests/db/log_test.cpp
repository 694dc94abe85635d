#include "db/log.h"

#include "codegen/toolchain.h"
#include "support/checks.h"

namespace hone {
namespace {

using testing::HasSubstr;

Setting board(int threads = 1) {
  return {{.cpu_model = "Board (TM) 9", .features = {"neon"}, .cores = 4}, "arm64", threads};
}

TEST(Log, KeepsTrialsAndTextAsTheyWere) {
  const WorkFolder folder;
  const Subject subject{"key", "'); DROP TABLE trials; --", "text"};
  {
    Log log(folder.path_of("t.db"), Log::Mode::Write);
    EXPECT_EQ(log.add_setting(board()).device.name, "board-9");
    log.add_trial(subject, board(), {.configuration = "a", .samples_ms = {1.5, 2.25}, .relative_time = 0.5});
    log.add_trial(subject, board(), {.configuration = "b", .status = Status::Crashed, .message = "SIGILL"});
    log.add_final_round(subject, board(), {"a", 1.5, 3});
  }
  const Log log(folder.path_of("t.db"), Log::Mode::Read);
  const std::vector<Trial> trials = log.trials("key", board());
  ASSERT_EQ(trials.size(), 2);
  EXPECT_THAT(trials[0].samples_ms, testing::ElementsAre(1.5, 2.25));
  EXPECT_EQ(trials[1].status, Status::Crashed);
  EXPECT_THAT(trials[1].samples_ms, testing::IsEmpty());
  EXPECT_EQ(log.subjects(board()).at(0).name, subject.name);
}

TEST(Log, TheBestIsTheLatestWinnerOfTheSameSetting) {
  const WorkFolder folder;
  Log log(folder.path_of("t.db"), Log::Mode::Write);
  const Subject subject{"key"};
  for (const int threads : {1, 2}) log.add_setting(board(threads));
  log.add_final_round(subject, board(), {"lucky", 1, 9});
  log.add_final_round(subject, board(), {"latest", 5, 9});
  log.add_final_round(subject, board(2), {"other", 0.1, 9});
  EXPECT_EQ(log.best("key", board()).value_or(FinalRound()).winner, "latest");
  EXPECT_FALSE(log.best("key", board(3)));
}

TEST(Log, AMergeKeepsTheRecordOfTheLogThatGotFurther) {
  const WorkFolder folder;
  const Subject subject{"key"};
  std::vector<Log> forks;
  for (const FinalRound& round : {FinalRound{"thorough", 6, 12}, FinalRound{"hasty", 3, 4}}) {
    Log& fork = forks.emplace_back(folder.path_of(round.winner), Log::Mode::Write);
    fork.add_setting(board());
    fork.add_final_round(subject, board(), {"common", 8, 9});
    fork.add_final_round(subject, board(), round);
  }
  Log log(folder.path_of("all.db"), Log::Mode::Write);
  const auto winner = [&] { return log.best("key", board()).value_or(FinalRound()).winner; };
  log.merge(forks);
  EXPECT_EQ(winner(), "thorough");
  log.prune({});
  EXPECT_EQ(winner(), "thorough");

  // As when the record fails its check after an upgrade.
  log.add_final_round(subject, board(), {"default", 9, 9});
  log.prune({});
  log.merge(forks);
  EXPECT_EQ(winner(), "default");
}

TEST(Log, LeavesOtherFilesAndNewerFormatsUntouched) {
  const WorkFolder folder;
  {
    const Log log(folder.path_of("new.db"), Log::Mode::Write);
  }
  std::string newer = folder.read("new.db");
  constexpr size_t kLastByteOfUserVersion = 63;
  newer[kLastByteOfUserVersion] = 99;
  for (const auto& [bytes, cause] : {std::pair<std::string, const char*>{"x", "not a Hone log"},
                                     {std::string(5000, 'x'), "not a Hone log"},
                                     {newer, "upgrade Hone"}}) {
    const std::string file = folder.write("bad.db", bytes);
    EXPECT_THAT(refusal_of([&] { const Log log(file, Log::Mode::Write); }), HasSubstr(cause));
    EXPECT_EQ(folder.read("bad.db"), bytes);
  }
}

}  // namespace
}  // namespace hone
