#include "frontend/tvm/stages.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "ir/builder.h"
#include "ir/limits.h"
#include "ir/text/expr_parser.h"
#include "ir/validate.h"

namespace hone {
namespace {

// Respells what TVM's printers write differently from the task language. Columns after a change shift.
std::string in_own_spelling(std::string text) {
  static const std::array<std::pair<RE2, const char*>, 7> changes{{
      {R"(\b(tir|T)\.)", ""},
      {R"(([A-Za-z_]\w*)\.)", R"(\1_)"},
      {R"(\((bool|int32|int64)\)(\d+))", R"(\1(\2))"},
      {R"(\bint64\((\d+)\)|\b(\d+)i64\b)", R"(\1\2)"},
      {R"(\band\b)", "&&"},
      {R"(\bor\b)", "||"},
      {"//", "/"},
  }};
  for (const auto& [pattern, own] : changes) RE2::GlobalReplace(&text, pattern, own);
  return text;
}

// TVM prints fast_tanh as a rational function that is long enough to be cut. This recognises what is left,
// the start x * (((x * x and the denominator's four coefficients, and rewrites the statement as a call. It
// says whether it did.
bool restore_fast_tanh(std::string& statement) {
  static const RE2 remains(
      R"(^([^=]*=)\s*\(\(([\w.]+\[[^\]]*\])\*\(\(\(([\w.]+\[[^\]]*\])\*.*\(OMITTED\).*\*\s*1\.19826e-06f\)\s*\+\s*0\.000118535f\)\)\s*\+\s*0\.00226843f\)\)\s*\+\s*0\.00489353f\)\)$)");
  std::string head;
  std::string operand;
  std::string again;
  if (!RE2::FullMatch(statement, remains, &head, &operand, &again) || operand != again) return false;
  statement = fmt::format("{} fast_tanh({})", head, operand);
  return true;
}

// Maps one of TVM's intrinsics to an expression. Throws Unrecoverable if Hone has no equivalent.
Expr call_tvm_function(std::string_view name, std::vector<Expr> args) {
  if (name == "if_then_else" || name == "Select") return apply(Op::Select, std::move(args));
  if (name == "floordiv") return apply(Op::Div, std::move(args));
  if (name == "floormod") return apply(Op::Mod, std::move(args));
  if (name == "rsqrt") return 1.0 / apply(Op::Sqrt, std::move(args));
  if (name == "fabs") return apply(Op::Abs, std::move(args));
  if (name == "likely" && args.size() == 1) return args[0];
  const std::optional<DType> dtype = parse_dtype(name);
  if (dtype && !is_float(*dtype) && !args.empty() && args[0].reads_data()) {
    throw Unrecoverable("it converts data to {}, and a dump does not print its tensors' types", name);
  }
  // TVM's `round` and Hone's treat halves differently.
  std::optional<Expr> result = name == "round" ? std::nullopt : call_builtin(name, std::move(args));
  if (!result) throw Unrecoverable("it calls '{}', which Hone lacks", name);
  return *result;
}

// Turns statements into tensors, in order. TVM gives many tensors one name, such as "placeholder", so each
// name maps to a list of positions. A stage that nothing reads is an output.
class StatementReader {
 public:
  explicit StatementReader(std::vector<std::string>& notes) : notes_(notes) {}

  void add(const DumpLine& statement) {
    std::string text = statement.text;
    const bool is_cut = text.find(kCutMark) != std::string::npos;
    const std::string label = text.substr(0, text.find('('));
    if (is_cut && !restore_fast_tanh(text)) {
      const bool is_matrix = text.find("select(((floormod(") != std::string::npos;
      throw Unrecoverable("TVM cut {} '{}' at {} (line {})",
                          is_matrix ? "the Winograd matrix" : "the expression of", label, kCutMark,
                          statement.place.line);
    }
    if (is_cut) notes_.push_back(fmt::format("'{}' was cut short; its coefficients are fast_tanh's", label));
    if (task_.tensors.size() >= kMaxTensorsPerTask)
      throw InputError("a task has at most {} tensors", kMaxTensorsPerTask);

    text = in_own_spelling(std::move(text));
    Lexer lexer(text, statement.place);
    const std::string name = lexer.expect_word("a tensor's name");
    Tensor tensor = lexer.accept("(") ? read_stage(lexer) : read_input(lexer, name);
    if (lexer.peek().kind != Token::Kind::End) lexer.fail_expecting("the end of the line");

    tensor.name = name;
    for (size_t count = by_name_[name].size(); !taken_names_.insert(tensor.name).second;) {
      tensor.name = fmt::format("{}_{}", name, std::max(count++, size_t{1}));
    }
    by_name_[name].push_back(static_cast<int>(task_.tensors.size()));
    task_.tensors.push_back(std::move(tensor));
  }

  Task finish() {
    for (const int position : task_.stages()) {
      Tensor& stage = task_.tensors[position];
      if (!already_read_.contains(position)) stage.role = Role::Output;
      mark_weights(stage);
    }
    std::vector<std::string> repeated;
    for (const auto& [name, positions] : by_name_) {
      if (positions.size() > 1) repeated.push_back(name);
    }
    if (!repeated.empty()) {
      notes_.push_back(fmt::format("repeated names were told apart by order: {}", fmt::join(repeated, ", ")));
    }
    return std::move(task_);
  }

 private:
  // For each name, the tensors that its reads in one statement mean, from left to right.
  using ReadPlan = std::map<std::string, std::deque<int>, std::less<>>;

  static Tensor read_input(Lexer& lexer, const std::string& name) {
    for (const std::string_view word : {"=", "PLACEHOLDER", "["}) lexer.expect(word);
    const Shape shape = lexer.list_until("]", [&] {
      if (lexer.peek().kind == Token::Kind::Word) throw Unrecoverable("the shape of '{}' is symbolic", name);
      return lexer.expect_integer("an extent");
    });
    validate_shape(name, shape);
    return {.role = Role::Activation, .shape = shape};
  }

  static Reduce read_assignment(Lexer& lexer) {
    Reduce reduce = Reduce::None;
    if (lexer.accept("+")) {
      reduce = Reduce::Sum;
    } else if (lexer.accept("max")) {
      reduce = Reduce::Max;
    } else if (lexer.accept("min")) {
      reduce = Reduce::Min;
    } else if (lexer.peek().text == "*" || lexer.peek().kind == Token::Kind::Word) {
      throw Unrecoverable("it reduces with '{}=', which Hone lacks", lexer.peek().text);
    }
    lexer.expect("=");
    return reduce;
  }

  Tensor read_stage(Lexer& lexer) {
    Tensor stage;
    stage.axes = lexer.list_until(")", [&] { return Axis{lexer.expect_word("an axis"), kUnknownExtent}; });
    stage.shape.assign(stage.axes.size(), kUnknownExtent);
    if (stage.rank() > kMaxRank) throw InputError("a tensor has at most {} dimensions", kMaxRank);
    stage.reduce = read_assignment(lexer);

    ReadPlan plan = plan_reads(lexer);
    // A dump does not declare reduction axes: any name that is not on the left-hand side is one.
    const auto variable = [&](std::string_view name) {
      const auto number = std::ranges::find(stage.axes, name, &Axis::name) - stage.axes.begin();
      if (number == std::ssize(stage.axes)) {
        if (stage.reduce == Reduce::None) throw InputError("'{}' is no axis of this stage", name);
        if (number == stage.rank() + kMaxRank) throw InputError("a stage reduces at most {} axes", kMaxRank);
        stage.axes.push_back({std::string(name), kUnknownExtent});
      }
      return axis(static_cast<int>(number));
    };
    const auto element = [&](std::string_view name, std::vector<Expr> indices) {
      std::deque<int>& planned = plan.find(name)->second;
      const int position = planned.front();
      planned.pop_front();
      const Tensor& source = task_.tensors[position];
      if (indices.size() != source.shape.size()) {
        throw InputError("'{}' has {} dimension(s) but is read with {} index(es)", name, source.rank(),
                         indices.size());
      }
      already_read_.insert(position);
      return read(position, source.dtype, std::move(indices));
    };
    stage.body = parse_expr(lexer, {variable, element, call_tvm_function});
    stage.dtype = stage.body.dtype();
    return stage;
  }

  // Looks ahead and decides which tensor each read means, since that depends on how many there are of a name.
  ReadPlan plan_reads(Lexer lexer) const {
    ReadPlan plan;
    int open = 0;
    while (lexer.peek().kind != Token::Kind::End) {
      const Token token = lexer.take();
      open -= token.text == "]" ? 1 : 0;
      if (token.kind != Token::Kind::Word || !lexer.accept("[")) continue;
      if (!by_name_.contains(token.text)) {
        throw SyntaxError(token.place,
                          fmt::format("'{}' is not defined above; is a line missing?", token.text));
      }
      if (open++ > 0) nested_read(token, lexer);
      plan[std::string(token.text)].push_back(0);
    }
    for (auto& [name, reads] : plan) assign_reads(name, reads);
    return plan;
  }

  // A bracket that is merely left open is a syntax error, which the parser reports.
  static void nested_read(const Token& inner, Lexer rest) {
    int open = 2;
    while (rest.peek().kind != Token::Kind::End) {
      const std::string_view text = rest.take().text;
      open += (text == "[" ? 1 : 0) - (text == "]" ? 1 : 0);
      if (open == 0) {
        throw Unrecoverable(
            "sparse indexing: it indexes by the contents of '{}' (line {}), whose type and loop "
            "bounds a dump does not print",
            inner.text, inner.place.line);
      }
    }
    rest.fail_expecting("']'");
  }

  // Stages are printed in post-order, so reads take the latest tensors that nothing has read, in order. In
  // placeholder[i, k]*placeholder[j, k], the first read is the last but one and the second is the last. With
  // too few unread tensors, all reads mean the only one, or else the latest of that name.
  void assign_reads(const std::string& name, std::deque<int>& reads) const {
    const std::vector<int>& namesakes = by_name_.find(name)->second;
    std::vector<int> unread = namesakes;
    std::erase_if(unread, [&](int position) { return already_read_.contains(position); });
    if (unread.size() >= reads.size()) {
      std::copy(unread.end() - std::ssize(reads), unread.end(), reads.begin());
    } else if (unread.size() <= 1) {
      std::ranges::fill(reads, unread.empty() ? namesakes.back() : unread[0]);
    } else {
      throw Unrecoverable("one stage reads {} tensors named '{}' {} times, so which is which cannot be told",
                          unread.size(), name, reads.size());
    }
  }

  // A dump does not say which inputs are constant. An input that is the second factor of a sum of products is
  // taken to be.
  void mark_weights(const Tensor& stage) {
    const Expr& product = stage.body;
    if (stage.reduce != Reduce::Sum || product.op() != Op::Mul) return;
    const Expr& data = product.arg(0);
    const Expr& weights = product.arg(1);
    if (data.op() == Op::Read && weights.op() == Op::Read && data.id() != weights.id() &&
        task_.tensors[weights.id()].is_input()) {
      task_.tensors[weights.id()].role = Role::Constant;
    }
  }

  std::vector<std::string>& notes_;
  Task task_;
  std::map<std::string, std::vector<int>, std::less<>> by_name_;
  std::set<std::string> taken_names_;
  std::set<int> already_read_;
};

}  // namespace

Task parse_tvm_statements(const std::vector<DumpLine>& statements, std::vector<std::string>& notes) {
  StatementReader reader(notes);
  for (const DumpLine& statement : statements) located(statement.place, [&] { reader.add(statement); });
  return reader.finish();
}

}  // namespace hone
