#include "ir/evaluator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "ir/error.h"
#include "ir/limits.h"
#include "ir/work.h"

namespace hone {
namespace {

Scalar real(double value) {
  return {.real = static_cast<float>(value)};
}
Scalar truth(bool value) {
  return {.integer = value ? 1 : 0};
}

// Integers wrap.
Scalar integer(DType dtype, uint64_t bits) {
  switch (dtype) {
    case DType::I32: return {.integer = static_cast<int32_t>(bits)};
    case DType::I16: return {.integer = static_cast<int16_t>(bits)};
    case DType::I8: return {.integer = static_cast<int8_t>(bits)};
    case DType::U8: return {.integer = static_cast<uint8_t>(bits)};
    case DType::Bool: return truth(bits != 0);
    default: return {.integer = static_cast<int64_t>(bits)};
  }
}

Scalar convert(DType from, DType to, Scalar value) {
  if (!is_float(from)) {
    return is_float(to) ? Scalar{.real = static_cast<float>(value.integer)} : integer(to, value.integer);
  }
  if (to == DType::Bool) return truth(value.real != 0);
  const Interval limits = limits_of(to);
  if (std::isnan(value.real)) return {};
  if (value.real <= static_cast<double>(limits.lo)) return {.integer = limits.lo};
  if (value.real >= static_cast<double>(limits.hi)) return {.integer = limits.hi};
  return {.integer = static_cast<int64_t>(value.real)};
}

template <typename Number>
Scalar compare(Op op, Number a, Number b) {
  switch (op) {
    case Op::Less: return truth(a < b);
    case Op::LessEqual: return truth(a <= b);
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(a != b);
    default: bug("the evaluator lacks an operation");
  }
}

Scalar on_floats(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return real(a + b);
    case Op::Sub: return real(a - b);
    case Op::Mul: return real(a * b);
    case Op::Div: return real(a / b);
    case Op::Min: return real(b < a ? b : a);
    case Op::Max: return real(a < b ? b : a);
    case Op::Neg: return real(-a);
    case Op::Abs: return real(std::abs(a));
    case Op::Floor: return real(std::floor(a));
    case Op::Ceil: return real(std::ceil(a));
    case Op::Round: return real(std::nearbyint(a));
    case Op::Sqrt: return real(std::sqrt(a));
    case Op::Exp: return real(std::exp(a));
    case Op::Log: return real(std::log(a));
    case Op::Tanh:
    case Op::FastTanh: return real(std::tanh(a));
    case Op::Erf: return real(std::erf(a));
    case Op::Sigmoid: return real(1 / (1 + std::exp(-a)));
    default: return compare(op, a, b);
  }
}

Scalar on_integers(Op op, DType dtype, int64_t a, int64_t b) {
  const auto a_bits = static_cast<uint64_t>(a);
  const auto b_bits = static_cast<uint64_t>(b);
  switch (op) {
    case Op::Add: return integer(dtype, a_bits + b_bits);
    case Op::Sub: return integer(dtype, a_bits - b_bits);
    case Op::Mul: return integer(dtype, a_bits * b_bits);
    case Op::Div:
      if (b == 0 || b == -1) return integer(dtype, a_bits * b_bits);
      return integer(dtype, a / b - (a % b < 0 ? (b > 0 ? 1 : -1) : 0));
    case Op::Mod: return integer(dtype, b == 0 ? 0 : euclidean_mod(a, b));
    case Op::Min:
    case Op::And: return {.integer = std::min(a, b)};
    case Op::Max:
    case Op::Or: return {.integer = std::max(a, b)};
    case Op::Neg: return integer(dtype, -a_bits);
    case Op::Abs: return integer(dtype, a < 0 ? -a_bits : a_bits);
    case Op::Not: return truth(a == 0);
    default: return compare(op, a, b);
  }
}

Scalar operate(Op op, DType operands, Scalar a, Scalar b) {
  return is_float(operands) ? on_floats(op, a.real, b.real) : on_integers(op, operands, a.integer, b.integer);
}

Scalar value_of(const Expr& number) {
  return {number.as_float().value_or(0), number.as_integer().value_or(0)};
}

}  // namespace

// Every target and host is little-endian.
Scalar load_scalar(DType dtype, const void* element) {
  if (is_float(dtype)) {
    float value = 0;
    std::memcpy(&value, element, sizeof value);
    return {.real = value};
  }
  uint64_t bits = 0;
  std::memcpy(&bits, element, bytes_of(dtype));
  return integer(dtype, bits);
}

void store_scalar(DType dtype, Scalar value, void* element) {
  const auto single = static_cast<float>(value.real);
  std::memcpy(element, is_float(dtype) ? static_cast<const void*>(&single) : &value.integer, bytes_of(dtype));
}

Evaluator::Evaluator(const Task& task, InputSource inputs)
    : task_(task), inputs_(std::move(inputs)), kept_(task.tensors.size()) {
  for (const Tensor& tensor : task.tensors) {
    strides_.push_back(tensor.layout());
    // Copies and padding are cheaper to redo than to look up.
    const bool only_moves = tensor.reduce == Reduce::None && flops_of(tensor.body) == 0 &&
                            find_all(tensor.body, Op::Read).size() <= 1 && tensor.body.dtype() != DType::I32;
    worth_keeping_.push_back(!only_moves);
  }
}

Scalar Evaluator::at(int tensor, int64_t offset) {
  const Tensor& source = task_.tensors[tensor];
  if (source.is_input()) return inputs_(tensor, offset);
  if (!worth_keeping_[tensor]) return compute(source, offset);
  if (const auto kept = kept_[tensor].find(offset); kept != kept_[tensor].end()) return kept->second;
  return kept_[tensor].emplace(offset, compute(source, offset)).first->second;
}

Scalar Evaluator::compute(const Tensor& stage, int64_t offset) {
  std::array<int64_t, size_t{2} * kMaxRank> point{};
  for (int dim = stage.rank() - 1; dim >= 0; --dim) {
    point[dim] = offset % stage.shape[dim];
    offset /= stage.shape[dim];
  }
  ++steps_;
  if (stage.reduce == Reduce::None) return evaluate(stage.body, point);

  const auto next_point = [&] {
    for (auto k = std::ssize(stage.axes) - 1; k >= stage.rank(); --k) {
      if (++point[k] < stage.axes[k].extent) return true;
      point[k] = 0;
    }
    return false;
  };
  const Op combine =
      stage.reduce == Reduce::Sum ? Op::Add : (stage.reduce == Reduce::Max ? Op::Max : Op::Min);
  const bool in_double = combine == Op::Add && is_float(stage.dtype);
  Scalar total = value_of(identity_of(stage.reduce, stage.dtype));
  for (bool more = true; more; more = next_point(), ++steps_) {
    const Scalar term = evaluate(stage.body, point);
    total = in_double ? Scalar{.real = total.real + term.real} : operate(combine, stage.dtype, total, term);
  }
  return in_double ? real(total.real) : total;
}

Scalar Evaluator::evaluate(const Expr& expr, std::span<const int64_t> point) {
  const std::vector<Expr>& args = expr.args();
  switch (expr.op()) {
    case Op::Literal: return value_of(expr);
    case Op::Axis: return {.integer = point[expr.id()]};
    case Op::Cast: return convert(args[0].dtype(), expr.dtype(), evaluate(args[0], point));
    case Op::Select: return evaluate(args[evaluate(args[0], point).integer != 0 ? 1 : 2], point);
    case Op::Read: {
      int64_t offset = 0;
      for (size_t dim = 0; dim < args.size(); ++dim) {
        const int64_t index = evaluate(args[dim], point).integer;
        ensure(index >= 0 && index < task_.tensors[expr.id()].shape[dim],
               "validation let a bad index through");
        offset += index * strides_[expr.id()][dim];
      }
      return at(expr.id(), offset);
    }
    default: {
      const Scalar first = evaluate(args[0], point);
      return operate(expr.op(), args[0].dtype(), first,
                     args.size() > 1 ? evaluate(args[1], point) : Scalar{});
    }
  }
}

}  // namespace hone
