#include "ir/text/task_parser.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "ir/builder.h"
#include "ir/limits.h"
#include "ir/precision.h"
#include "ir/text/expr_parser.h"
#include "ir/text/printer.h"
#include "ir/validate.h"

namespace hone {
namespace {

Shape parse_extents(Lexer& lexer) {
  lexer.expect("[");
  return lexer.list_until("]", [&] { return lexer.expect_integer("a whole number"); });
}

double parse_number(Lexer& lexer) {
  const double sign = lexer.accept("-") ? -1 : 1;
  const Token& token = lexer.peek();
  double value = 0;
  const bool is_number = token.kind == Token::Kind::Integer || token.kind == Token::Kind::Real;
  if (!is_number || std::from_chars(token.text.begin(), token.text.end(), value).ec != std::errc()) {
    lexer.fail_expecting("a number");
  }
  lexer.take();
  return sign * value;
}

// name: dtype[extents] [strides [steps]] [in [lo, hi]]
Tensor parse_input(Lexer& lexer, Role role) {
  Tensor input{.name = lexer.expect_word("the input's name"), .role = role};
  lexer.expect(":");
  const std::optional<DType> dtype = parse_dtype(lexer.peek().text);
  if (!dtype) lexer.fail_expecting("a type (f32, i64, i32, i16, u16, i8, u8 or bool)");
  lexer.take();
  input.dtype = *dtype;
  input.shape = parse_extents(lexer);
  if (lexer.accept("strides")) input.strides = parse_extents(lexer);
  if (lexer.accept("in")) {
    lexer.expect("[");
    const double lo = parse_number(lexer);
    lexer.expect(",");
    input.range = {lo, parse_number(lexer)};
    lexer.expect("]");
  }
  return input;
}

std::vector<Axis> parse_axes(Lexer& lexer, std::string_view stage, std::string_view close) {
  Shape extents;
  std::vector<Axis> axes = lexer.list_until(close, [&] {
    std::string name = lexer.expect_word("an axis, as in 'x: 64'");
    lexer.expect(":");
    extents.push_back(lexer.expect_integer("the axis's extent"));
    return Axis{std::move(name), extents.back()};
  });
  validate_shape(stage, extents);
  return axes;
}

// `max(k: 3) ...` reduces and `max(a, b)` does not: the colon tells.
Reduce accept_reduction(Lexer& lexer) {
  for (const Reduce reduce : {Reduce::Sum, Reduce::Max, Reduce::Min, Reduce::Product}) {
    Lexer ahead = lexer;
    if (!ahead.accept(to_text(reduce)) || !ahead.accept("(")) continue;
    const Lexer at_axes = ahead;
    ahead.take();
    if (reduce == Reduce::Sum || ahead.accept(":")) {
      lexer = at_axes;
      return reduce;
    }
  }
  return Reduce::None;
}

Scope scope_of(const Task& task, const std::vector<Axis>& axes) {
  const auto variable = [&](std::string_view name) {
    const auto found = std::ranges::find(axes, name, &Axis::name);
    if (found == axes.end()) {
      throw InputError("'{0}' is no axis of this stage; declare it, or write {0}[...] to read a tensor",
                       name);
    }
    return axis(static_cast<int>(found - axes.begin()));
  };
  const auto element = [&](std::string_view name, std::vector<Expr> indices) {
    const auto found = std::ranges::find(task.tensors, name, &Tensor::name);
    if (found == task.tensors.end())
      throw InputError("unknown tensor '{}'; define it above this stage", name);
    return read(static_cast<int>(found - task.tensors.begin()), found->dtype, std::move(indices));
  };
  const auto call = [](std::string_view name, std::vector<Expr> args) {
    if (std::optional<Expr> result = call_builtin(name, std::move(args))) return *result;
    if (name == "sum")
      throw InputError("a reduction must be a stage's whole value; give it a 'let' of its own");
    throw InputError(
        "unknown function '{}'; tensors are read with [ ], and docs/task-language.md lists the functions",
        name);
  };
  return {variable, element, call};
}

// name[axes] [strides [steps]] = [reduction(axes)] expression
Tensor parse_stage(Lexer& lexer, const Task& task, Role role) {
  const std::string name = lexer.expect_word("the stage's name");
  lexer.expect("[");
  std::vector<Axis> axes = parse_axes(lexer, name, "]");
  Shape strides = lexer.accept("strides") ? parse_extents(lexer) : Shape();
  lexer.expect("=");
  const Reduce reduce = accept_reduction(lexer);
  const std::vector<Axis> reduced =
      reduce == Reduce::None ? std::vector<Axis>() : parse_axes(lexer, name, ")");

  Tensor stage = make_stage(name, std::move(axes), {}, reduce, reduced);
  stage.role = role;
  stage.strides = std::move(strides);
  stage.body = parse_expr(lexer, scope_of(task, stage.axes));
  stage.dtype = stage.body.dtype();
  return stage;
}

Tensor parse_tensor(Lexer& lexer, const Task& task) {
  for (const Role role : {Role::Activation, Role::Constant}) {
    if (lexer.accept(to_text(role))) return parse_input(lexer, role);
  }
  for (const Role role : {Role::Temporary, Role::Output}) {
    if (lexer.accept(to_text(role))) return parse_stage(lexer, task, role);
  }
  lexer.fail_expecting("'input', 'const', 'let', 'output' or '}'");
}

// task name [weight N] [precision P] [sram BYTES] { tensors }
ListedTask parse_listed_task(Lexer& lexer) {
  const Place start = lexer.peek().place;
  lexer.expect("task");
  ListedTask listed;
  if (lexer.peek().kind == Token::Kind::Quoted) {
    const std::string_view quoted = lexer.take().text;
    listed.name = quoted.substr(1, quoted.size() - 2);
  } else {
    listed.name = lexer.expect_word("the task's name");
  }
  if (lexer.accept("weight")) listed.weight = lexer.expect_integer("how often the task runs");
  if (listed.weight < 1 || listed.weight > kMaxTaskWeight) {
    throw SyntaxError(start, fmt::format("a weight runs from 1 to {}", kMaxTaskWeight));
  }
  std::optional precision = Precision::Fp32;
  if (lexer.accept("precision")) {
    precision = parse_precision(lexer.peek().text);
    if (!precision) lexer.fail_expecting("fp32, fp16, fp16_math or bf16");
    lexer.take();
  }
  const int64_t sram_bytes = lexer.accept("sram") ? lexer.expect_integer("a number of bytes") : 0;
  lexer.expect("{");
  TaskBuilder builder(listed.name);
  while (!lexer.accept("}")) {
    located(lexer.peek().place, [&] { return builder.add(parse_tensor(lexer, builder.so_far())); });
  }
  listed.task = located(start, [&] { return builder.finish(); });
  listed.task->precision = *precision;
  listed.task->sram_bytes = sram_bytes;
  return listed;
}

}  // namespace

std::vector<ListedTask> parse_task_list(std::string_view text, std::string_view file) {
  Lexer lexer(text, {.file = file});
  std::vector<ListedTask> list;
  while (lexer.peek().kind != Token::Kind::End) {
    list.push_back(parse_listed_task(lexer));
    list.back().index = static_cast<int>(list.size());
  }
  return list;
}

Task parse_task(std::string_view text) {
  std::vector<ListedTask> list = parse_task_list(text, "<text>");
  if (list.size() != 1) throw InputError("expected one task, found {}", list.size());
  return std::move(list[0].task).value();
}

}  // namespace hone
