#include "rpc/protocol.h"
#include "support/checks.h"

namespace hone {
namespace {

// Field numbers and wire types are a promise to older runners.
TEST(Wire, IsProtobuf) {
  EXPECT_EQ(encode(AddCode{150, "ab", ""}), std::string("\x08\x96\x01\x12\x02"
                                                        "ab\x1A\x00\x20\x00\x28\x00\x30\x00\x38\x00",
                                                        17));
}

TEST(Wire, SkipsUnknownFieldsAndKeepsDefaults) {
  const auto older = decode<Check>(encode(AddCode{7, "later", "fields"}));
  EXPECT_EQ(older.kernel, 7);
  EXPECT_EQ(decode<Time>(encode(Drop{{3, 4}})).rounds, 1);
  EXPECT_ANY_THROW(
      decode<AddCode>("\x12\x7F"
                      "cut"));
}

TEST(Runner, RefusesABadRequestAndGoesOn) {
  RunnerClient runner(built_programs().runners[0]);
  EXPECT_THROW(runner.call(Check{99}), Failure);
  EXPECT_THROW(runner.call(AddCode{1, "no object"}), Failure);
  EXPECT_THROW(runner.call(AddTask{1, {{.elements = -1}}}), Failure);
  EXPECT_EQ(runner.call(Hello()).protocol, kProtocolVersion);
}

TEST(Runner, ThatCannotStartIsNamed) {
  EXPECT_THAT([] { RunnerClient(command_endpoint("local", {"/no/such/runner"})); },
              testing::ThrowsMessage<Failure>(testing::HasSubstr("/no/such/runner")));
}

}  // namespace
}  // namespace hone
