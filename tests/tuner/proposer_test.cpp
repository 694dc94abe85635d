#include "tuner/search/proposer.h"

#include "ir/text/task_parser.h"
#include "support/checks.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

TEST(Proposer, LeavesAWinogradTileThatWasWrongTwice) {
  Space space = make_space(parse_task(R"(task conv {
    input x: f32[26, 26, 32]
    const w: f32[3, 3, 32, 32]
    output y[r: 24, c: 24, f: 32] = sum(i: 3, j: 3, k: 32) x[r + i, c + j, k] * w[i, j, k, f] })"),
                           {.target = "x86-64-avx2"});
  Rng rng(1);
  const auto proposed_with = [&](std::string_view field) {
    std::vector<Proposal> found = propose(space, Ranker::Random, LearnedModel(), {}, {}, {}, 64, rng);
    std::erase_if(found, [&](const Proposal& each) {
      return to_text(each.scheduled.schedule()).find(field) == std::string::npos;
    });
    return found;
  };
  const ScheduledTask wrong = proposed_with("winograd=4").at(0).scheduled;
  space.note_wrong_output(*wrong.program);
  EXPECT_FALSE(proposed_with("winograd=4").empty());
  space.note_wrong_output(*wrong.program);
  EXPECT_TRUE(proposed_with("winograd=4").empty());
  EXPECT_FALSE(proposed_with("winograd=2").empty());
}

}  // namespace
}  // namespace hone
