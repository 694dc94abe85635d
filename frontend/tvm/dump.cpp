#include "frontend/tvm/dump.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <optional>
#include <sstream>
#include <utility>

#include "ir/limits.h"

namespace hone {
namespace {

// Removes terminal colours, HTML tags and trailing blanks, and decodes entities. "&amp;" is the last of
// those, so that nothing is decoded twice.
std::string without_markup(std::string_view marked_up) {
  constexpr auto kReplacements = std::to_array<std::pair<const char*, const char*>>({
      {R"(\x1B\[[0-9;]*[A-Za-z])", ""},
      {R"(</?(br|pre|code|span|div|p|li)\b[^<>\n]*>)", ""},
      {"&lt;", "<"},
      {"&gt;", ">"},
      {"&quot;|&#34;", "\""},
      {"&nbsp;", " "},
      {"&amp;", "&"},
      {R"((?m)[ \t]+$)", ""},
  });
  std::string text(marked_up);
  for (const auto& [pattern, plain] : kReplacements) RE2::GlobalReplace(&text, pattern, plain);
  return text;
}

// The part of the line that the pattern's one group matches.
std::optional<DumpLine> find_in(const DumpLine& line, const RE2& pattern) {
  re2::StringPiece found;
  if (!RE2::PartialMatch(line.text, pattern, &found)) return std::nullopt;
  Place place = line.place;
  place.column += static_cast<int>(found.data() - line.text.data());
  return DumpLine{std::string(found), place};
}

int64_t open_brackets(std::string_view text) {
  return std::ranges::count(text, '(') + std::ranges::count(text, '[') - std::ranges::count(text, ')') -
         std::ranges::count(text, ']');
}

// Reads a dump line by line. A task is a header, which may be missing or take several lines, then statements.
class Splitter {
 public:
  void take(const DumpLine& line) {
    if (take_statement(line) || take_header(line)) return;
    if (unfinished_ != nullptr && !line.text.empty()) {
      continue_line(line.text);
    } else if (!line.text.empty() && !tasks_.empty()) {
      // Dropping a damaged last statement as page text would quietly give another task.
      static const RE2 damaged(R"((\w+\(\w+(?:, \w+)*.{0,4}=.*\w\[.*|\w+ .{0,2}PLACEHOLDER.*))");
      if (auto statement = find_in(line, damaged)) tasks_.back().statements.push_back(*std::move(statement));
    }
  }

  std::vector<DumpedTask> finish() { return std::move(tasks_); }

 private:
  bool take_statement(const DumpLine& line) {
    static const RE2 input(R"(([A-Za-z_][\w.]*\s*=\s*PLACEHOLDER\b.*))");
    // A stage reads a tensor, is cut or is a number. That keeps out prose such as "relu(x) = max(x, 0)".
    static const RE2 stage(
        R"(([A-Za-z_][\w.]*\([\w\s,.]*\)\s*(?:\+|\*|max|min|[a-z]+)?=(?:\s*|\s*\(.*|[^=].*(?:\[|\(\(|OMITTED|\df\b).*|\s*-?\d+)$))");
    std::optional<DumpLine> statement = find_in(line, input);
    if (!statement && !tasks_.empty()) statement = find_in(line, stage);
    if (!statement) return false;
    if (tasks_.empty()) tasks_.push_back({.place = line.place});
    begin_line(tasks_.back().statements.emplace_back(*std::move(statement)));
    return true;
  }

  // Recognises a title such as "3/14 fused_nn_conv2d: 8" or "===== Task 3", a workload key, which starts with
  // a hash of 32 hex digits, and the line "Computational DAG". A title always starts a task. The others start
  // one only if the current task already has statements, or there is none.
  bool take_header(const DumpLine& line) {
    static const RE2 named(R"(\b\d+/\d+\s+([A-Za-z_][\w.]*)\s*:\s*(\d+)$)");
    static const RE2 numbered(R"(==\s*Task\s+\d+|\bTask\s+\d+\s*\(w|\bIndex:\s*\d+$)");
    static const RE2 weighted(R"(\bweight\s*[:=]?\s*(\d+))");
    static const RE2 key(R"(\[\s*["'][0-9a-f]{32}["']\s*(,.*))");
    static const RE2 dag(R"(\bComput(e|ational) DAG\b)");

    std::string name;
    std::string weight;
    const bool is_title =
        RE2::PartialMatch(line.text, named, &name, &weight) || RE2::PartialMatch(line.text, numbered);
    std::optional<DumpLine> shapes = find_in(line, key);
    if (!is_title && !shapes && !RE2::PartialMatch(line.text, dag)) return false;

    if (is_title || tasks_.empty() || !tasks_.back().statements.empty()) {
      tasks_.push_back({.place = line.place, .name = name});
    }
    DumpedTask& task = tasks_.back();
    if (!weight.empty() || RE2::PartialMatch(line.text, weighted, &weight)) {
      if (!RE2::FullMatch(weight, R"((\d+))", &task.weight) || task.weight < 1 ||
          task.weight > kMaxTaskWeight) {
        throw SyntaxError(line.place, fmt::format("a weight runs from 1 to {}", kMaxTaskWeight));
      }
    }
    unfinished_ = nullptr;
    if (shapes) begin_line(task.key = *std::move(shapes), 1);
    return true;
  }

  // A line stays open for continuation while it has unclosed brackets, ends in '=' or holds the cut mark.
  void begin_line(DumpLine& line, int64_t already_open = 0) {
    unfinished_ = &line;
    open_ = already_open;
    is_cut_ = false;
    note_appended(line.text);
  }

  void continue_line(std::string_view text) {
    // The brackets of a cut expression never match, so there only the look of the next line tells.
    static const RE2 code(R"([\w\s.,+*/()\[\]&=<>-]*(\]|\df\b|\)\)|OMITTED).*)");
    if (is_cut_ && !RE2::FullMatch(text, code)) {
      unfinished_ = nullptr;
      return;
    }
    unfinished_->text += text;
    note_appended(text);
  }

  void note_appended(std::string_view text) {
    open_ += open_brackets(text);
    is_cut_ = is_cut_ || text.find(kCutMark) != std::string_view::npos;
    if (open_ <= 0 && !is_cut_ && !text.ends_with('=')) unfinished_ = nullptr;
  }

  std::vector<DumpedTask> tasks_;
  DumpLine* unfinished_ =
      nullptr;  // The line that the next may continue, as after a mail program wrapped it.
  int64_t open_ = 0;
  bool is_cut_ = false;
};

}  // namespace

std::vector<DumpedTask> split_dump(std::string_view text, std::string_view file) {
  std::istringstream lines(without_markup(text));
  Splitter splitter;
  for (DumpLine line{.place = {.file = file}}; std::getline(lines, line.text); ++line.place.line)
    splitter.take(line);
  return splitter.finish();
}

}  // namespace hone
