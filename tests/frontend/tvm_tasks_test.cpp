#include "frontend/input.h"
#include "ir/text/task_parser.h"
#include "support/checks.h"

namespace hone {
namespace {

using testing::HasSubstr;

constexpr std::string_view kKey =
    R"(["0123456789abcdef0123456789abcdef", [1, 6, 6, 3], [3, 3, 3, 5], [5], [5], [1, 3, 3, 5]])";
constexpr std::string_view kStatements = R"(placeholder = PLACEHOLDER [1, 6, 6, 3]
Padded(n, y, x, c) = tir.if_then_else(((((y >= 1) && (y < 7)) && (x >= 1)) && (x < 7)), placeholder[n, (y - 1), (x - 1), c], 0f)
placeholder = PLACEHOLDER [3, 3, 3, 5]
Conv(n, y, x, f) += (Padded[n, ((y*2) + ry), ((x*2) + rx), rc]*placeholder[ry, rx, rc, f])
placeholder = PLACEHOLDER [5]
placeholder = PLACEHOLDER [5]
T_add(f) = (placeholder[f] - placeholder[f])
T_add(n, y, x, f) = (Conv[n, y, x, f] + T_add[f])
)";

std::string dump(std::string_view header = "1/1 fused_conv:7\n{}\n") {
  return fmt::format(fmt::runtime(header), kKey) + std::string(kStatements);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

ListedTask only_task(const std::string& text) {
  const std::vector<ListedTask> list = tasks_from_bytes(text, "dump.txt");
  EXPECT_EQ(list.size(), 1) << text;
  return list.at(0);
}

std::string key_of(const std::string& text) {
  const ListedTask listed = only_task(text);
  return listed.task ? task_key(*listed.task) : listed.skipped;
}

TEST(TvmDumps, RecoverShapesRolesAndRepeatedNames) {
  const Task wanted = parse_task(R"(task t {
    input x: f32[1, 6, 6, 3]
    let p[n: 1, y: 7, x: 7, c: 3] = select(y >= 1 && y < 7 && x >= 1 && x < 7, x[n, y - 1, x - 1, c], 0)
    const w: f32[3, 3, 3, 5]
    let conv[n: 1, y: 3, x: 3, f: 5] = sum(i: 3, j: 3, c: 3) p[n, y * 2 + i, x * 2 + j, c] * w[i, j, c, f]
    input a: f32[5]
    input b: f32[5]
    let bias[f: 5] = a[f] - b[f]
    output out[n: 1, y: 3, x: 3, f: 5] = conv[n, y, x, f] + bias[f] })");
  const ListedTask listed = only_task(dump());
  EXPECT_EQ(key_of(dump()), task_key(wanted));
  EXPECT_EQ(listed.name, "fused_conv");
  EXPECT_EQ(listed.weight, 7);
  EXPECT_THAT(listed.notes, testing::Contains(HasSubstr("repeated names")));
}

TEST(TvmDumps, TakeEveryHeaderForm) {
  for (const char* header : {"========== Task 0  (workload key: {}) ==========\n", "Computational DAG:\n", "",
                             "Task 3 (workload key: [\"0123456789abcdef0123456789abcdef\", 1, 6, 6, 3, 3, 3, "
                             "3, 5, 5, 5, 1, 3, 3, 5])\n"}) {
    EXPECT_EQ(key_of(dump(header)), key_of(dump())) << header;
  }
}

TEST(TvmDumps, ReadTheSameHoweverTheyWereSavedOrPasted) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : dump()) utf16 += std::string{c, '\0'};
  for (const std::string& text :
       {replaced(dump(), "\n", "\r\n"), "\xEF\xBB\xBF" + dump(), utf16, replaced(dump(), "\n", "\n 12. "),
        replaced(dump(), "\n", "\n\n"), replaced(dump(), "\n", "\n[10:41:07] INFO "),
        replaced(dump(), " ", "\xC2\xA0"), replaced(replaced(dump(), "&", "&amp;"), "<", "&lt;"),
        replaced(dump(), "&& (x < 7)", "\n&& (x < 7)"),
        "Sign in\nWe know that relu(x) = max(x, 0)\n" + dump() + "RAW Paste Data\n"}) {
    EXPECT_EQ(key_of(text), key_of(dump())) << text;
  }
}

TEST(TvmDumps, SkipWhatWasCutAndGoOn) {
  const std::string cut =
      "1/2 cut:1\nplaceholder = PLACEHOLDER [4]\nB(i) = select((i == 3), placeholder[i], ..(OMITTED).. 1f, "
      "0f))\n";
  const std::vector<ListedTask> list = tasks_from_bytes(cut + dump(), "dump.txt");
  ASSERT_EQ(list.size(), 2);
  EXPECT_FALSE(list[0].task);
  EXPECT_THAT(list[0].skipped, HasSubstr("'B'"));
  EXPECT_EQ(list[1].index, 2);
  EXPECT_TRUE(list[1].task);
}

TEST(TvmDumps, AreNotGuessedWhenALineIsMissing) {
  EXPECT_THAT(key_of(replaced(dump(), "T_add(n, y, x, f) = (Conv[n, y, x, f] + T_add[f])", "")),
              HasSubstr("are lines missing?"));
}

TEST(Inputs, ThatHoldNoTaskAreRefused) {
  EXPECT_THAT(refusal_of([] { tasks_from_bytes("", "a.txt"); }), HasSubstr("a.txt: there is no task"));
  EXPECT_THAT(refusal_of([] { tasks_from_bytes(std::string("\1\0\2", 3), "a.txt"); }),
              HasSubstr("binary file"));
}

TEST(Inputs, ThatOnlyQuoteADumpAreHonesOwn) {
  for (const char* clauses : {"", "weight 2", "precision fp16", "weight 2 sram 4096"}) {
    const std::string text = fmt::format(
        "# x = PLACEHOLDER [4]\ntask own {} {{ input x: f32[4] output y[i: 4] = -x[i] }}", clauses);
    EXPECT_EQ(tasks_from_bytes(text, "a.hone").at(0).name, "own") << clauses;
  }
}

}  // namespace
}  // namespace hone
