#include "ir/text/printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "ir/precision.h"
#include "ir/text/lexer.h"
#include "support/error.h"

namespace hone {
namespace {

std::string literal_text(const Expr& value) {
  if (const auto real = value.as_float()) {
    // The shortest digits that read back as the same float; a point keeps it from reading as an integer.
    const std::string digits = fmt::format("{}", *real);
    return std::isfinite(*real) && digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }
  const int64_t integer = value.as_integer().value_or(0);
  if (value.dtype() == DType::Bool) return integer != 0 ? "true" : "false";
  if (value.dtype() == DType::I32) return fmt::format("{}", integer);
  return fmt::format("{}({})", short_name(value.dtype()), integer);
}

// Adds parentheses only around an operator that binds less tightly than `least_precedence`. A right operand
// needs one level more, so a + (b + c) keeps its grouping, which matters for floats.
std::string expr_text(const Expr& expr, const Task& task, const Tensor& stage, int least_precedence) {
  const auto operand = [&](size_t position, int precedence) {
    return expr_text(expr.arg(position), task, stage, precedence);
  };
  const auto operands = [&] {
    std::string text;
    for (size_t k = 0; k < expr.args().size(); ++k) text += (k > 0 ? ", " : "") + operand(k, 0);
    return text;
  };
  switch (expr.op()) {
    case Op::Literal: return literal_text(expr);
    case Op::Axis: return stage.axes.at(expr.id()).name;
    case Op::Read: return fmt::format("{}[{}]", task.tensors.at(expr.id()).name, operands());
    case Op::Cast: return fmt::format("{}({})", short_name(expr.dtype()), operands());
    case Op::Load:
    case Op::Reduced:
    case Op::BfloatBits:
    case Op::Word:
    case Op::Dot: bug("loop nests have no text form");
    default: break;
  }
  const OpInfo& info = info_of(expr.op());
  if (info.precedence == 0) return fmt::format("{}({})", info.spelling, operands());
  const std::string text = info.arity == 1 ? fmt::format("{}{}", info.spelling, operand(0, info.precedence))
                                           : fmt::format("{} {} {}", operand(0, info.precedence),
                                                         info.spelling, operand(1, info.precedence + 1));
  return info.precedence < least_precedence ? fmt::format("({})", text) : text;
}

std::string axes_text(std::span<const Axis> axes) {
  std::string text;
  for (const Axis& each : axes)
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", each.name, each.extent);
  return text;
}

std::string tensor_text(const Task& task, const Tensor& tensor) {
  std::string text = fmt::format("  {} {}", to_text(tensor.role), tensor.name);
  const std::string strides =
      tensor.strides.empty() ? "" : fmt::format(" strides [{}]", fmt::join(tensor.strides, ", "));
  if (tensor.is_input()) {
    text += fmt::format(": {}[{}]{}", short_name(tensor.dtype), fmt::join(tensor.shape, ", "), strides);
    if (tensor.range) text += fmt::format(" in [{}, {}]", tensor.range->lo, tensor.range->hi);
    return text + "\n";
  }
  const std::span<const Axis> axes = tensor.axes;
  text += fmt::format("[{}]{} = ", axes_text(axes.first(tensor.shape.size())), strides);
  if (tensor.reduce != Reduce::None) {
    text += fmt::format("{}({}) ", to_text(tensor.reduce), axes_text(axes.subspan(tensor.shape.size())));
  }
  return text + to_text(tensor.body, task, tensor) + "\n";
}

std::string conditions_text(const Task& task) {
  return (task.precision == Precision::Fp32 ? "" : fmt::format(" precision {}", to_text(task.precision))) +
         (task.sram_bytes == 0 ? "" : fmt::format(" sram {}", task.sram_bytes));
}

std::string name_text(std::string name) {
  if (is_free_name(name)) return name;
  std::ranges::replace(name, '"', '\'');
  std::ranges::replace(name, '\n', ' ');
  return fmt::format("\"{}\"", name);
}

}  // namespace

std::string_view to_text(Role role) {
  switch (role) {
    case Role::Activation: return "input";
    case Role::Constant: return "const";
    case Role::Temporary: return "let";
    case Role::Output: return "output";
  }
  bug("unknown role");
}

std::string_view to_text(Reduce reduce) {
  switch (reduce) {
    case Reduce::None: return "";
    case Reduce::Sum: return "sum";
    case Reduce::Max: return "max";
    case Reduce::Min: return "min";
    case Reduce::Product: return "product";
  }
  bug("unknown reduction");
}

std::string to_text(const Expr& expr, const Task& task, const Tensor& stage) {
  return expr_text(expr, task, stage, 0);
}

std::string to_text(const Task& task, int64_t weight) {
  std::string text = fmt::format("task {}{}{} {{\n", name_text(task.name),
                                 weight == 1 ? "" : fmt::format(" weight {}", weight), conditions_text(task));
  for (const Tensor& tensor : task.tensors) text += tensor_text(task, tensor);
  return text + "}\n";
}

// Inputs and stages are numbered apart, as in0, in1 and s0, s1, so where an input is declared among the
// stages does not change the key.
std::string canonical_text(const Task& task) {
  Task anonymous = task;
  std::string inputs;
  std::string stages;
  int input_count = 0;
  int stage_count = 0;
  for (Tensor& tensor : anonymous.tensors) {
    tensor.name = tensor.is_input() ? fmt::format("in{}", input_count++) : fmt::format("s{}", stage_count++);
    tensor.range.reset();
    for (size_t k = 0; k < tensor.axes.size(); ++k) tensor.axes[k].name = fmt::format("a{}", k);
    (tensor.is_input() ? inputs : stages) += tensor_text(anonymous, tensor);
  }
  return fmt::format("task t{} {{\n{}{}}}\n", conditions_text(task), inputs, stages);
}

}  // namespace hone
