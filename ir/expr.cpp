#include "ir/expr.h"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_set>
#include <utility>

#include "support/error.h"

namespace hone {
namespace {

// In the order of Op. The flops of the transcendental functions are those of their polynomials.
constexpr auto kSpelledOps = std::to_array<OpInfo>({
    {Op::Select, "select", 3, 0, 0},
    {Op::Add, "+", 2, 5, 1},
    {Op::Sub, "-", 2, 5, 1},
    {Op::Mul, "*", 2, 6, 1},
    {Op::Div, "/", 2, 6, 1},
    {Op::Mod, "%", 2, 6, 1},
    {Op::Min, "min", 2, 0, 1},
    {Op::Max, "max", 2, 0, 1},
    {Op::Neg, "-", 1, 7, 1},
    {Op::Abs, "abs", 1, 0, 1},
    {Op::FixedMul, "fixed_mul", 2, 0, 1},
    {Op::ShiftRound, "shift_round", 2, 0, 1},
    {Op::ShiftRight, "shift_right", 2, 0, 1},
    {Op::Less, "<", 2, 4, 1},
    {Op::LessEqual, "<=", 2, 4, 1},
    {Op::Equal, "==", 2, 3, 1},
    {Op::NotEqual, "!=", 2, 3, 1},
    {Op::And, "&&", 2, 2, 0},
    {Op::Or, "||", 2, 1, 0},
    {Op::Not, "!", 1, 7, 0},
    {Op::Floor, "floor", 1, 0, 1},
    {Op::Ceil, "ceil", 1, 0, 1},
    {Op::Round, "round", 1, 0, 1},
    {Op::Sqrt, "sqrt", 1, 0, 1},
    {Op::Exp, "exp", 1, 0, 20},
    {Op::Log, "log", 1, 0, 20},
    {Op::Tanh, "tanh", 1, 0, 20},
    {Op::FastTanh, "fast_tanh", 1, 0, 20},
    {Op::Erf, "erf", 1, 0, 30},
    {Op::Sigmoid, "sigmoid", 1, 0, 22},
    {Op::Sin, "sin", 1, 0, 20},
    {Op::Cos, "cos", 1, 0, 20},
    {Op::Atan, "atan", 1, 0, 20},
    {Op::Fmod, "fmod", 2, 0, 100},
    {Op::BitAnd, "bit_and", 2, 0, 1},
    {Op::BitOr, "bit_or", 2, 0, 1},
    {Op::BitXor, "bit_xor", 2, 0, 1},
    {Op::NibbleDot, "nibble_dot", 2, 0, 2},
});

// With sharing, a tree's size can double at each level, and would overflow an int.
constexpr int kSaturatedSize = 1 << 24;

bool is_comparison(Op op) {
  return op >= Op::Less && op <= Op::NotEqual;
}
bool is_logic(Op op) {
  return op >= Op::And && op <= Op::Not;
}
bool is_float_function(Op op) {
  return op >= Op::Floor && op <= Op::Fmod;
}

// An i32 literal is what a number without a point parses to, so it may stand for any number type that holds
// it.
Expr adapt(const Expr& value, DType wanted) {
  const std::optional<int64_t> integer = value.as_integer();
  const bool adapts = integer && value.dtype() == DType::I32 && wanted != DType::Bool &&
                      limits_of(wanted).contains({*integer, *integer});
  return adapts ? literal(wanted, *integer) : value;
}

void unify(Op op, Expr& a, Expr& b) {
  a = adapt(a, b.dtype());
  b = adapt(b, a.dtype());
  if (a.dtype() != b.dtype()) {
    throw InputError("'{}' mixes {} and {}; convert one side, as in {}(...)", info_of(op).spelling,
                     short_name(a.dtype()), short_name(b.dtype()),
                     short_name(std::min(a.dtype(), b.dtype())));
  }
}

void require(bool holds, Op op, std::string_view wanted, const Expr& given) {
  if (!holds)
    throw InputError("'{}' takes {}, not {}", info_of(op).spelling, wanted, short_name(given.dtype()));
}

}  // namespace

std::span<const OpInfo> spelled_ops() {
  return kSpelledOps;
}

const OpInfo& info_of(Op op) {
  return kSpelledOps.at(static_cast<size_t>(op) - static_cast<size_t>(Op::Select) -
                        (op > Op::BfloatBits ? 1 : 0));
}

Expr::Expr(int64_t value)
    : Expr(Op::Literal, limits_of(DType::I32).contains({value, value}) ? DType::I32 : DType::I64, {}, value) {
}

Expr::Expr(double value)
    : Expr(Op::Literal, DType::F32, {}, std::bit_cast<uint32_t>(static_cast<float>(value))) {}

Expr::Expr(Op op, DType dtype, std::vector<Expr> args, int64_t payload) {
  Node node{.op = op,
            .dtype = dtype,
            .reads_data = op == Op::Read || op == Op::Load || op == Op::Reduced,
            .depth = 1,
            .size = 1,
            .payload = payload,
            .axes = op == Op::Axis ? uint64_t{1} << payload : 0};
  const auto kind = static_cast<uint64_t>(op) << 8U | static_cast<uint64_t>(dtype);
  node.hash = hash_of(std::array{kind, static_cast<uint64_t>(payload)});
  for (const Expr& arg : args) {
    node.reads_data = node.reads_data || arg.reads_data();
    node.depth = std::max(node.depth, arg.depth() + 1);
    node.size = std::min(node.size + arg.size(), kSaturatedSize);
    node.axes |= arg.axis_mask();
    node.hash = hash_of(std::array{node.hash.high, node.hash.low, arg.hash().high, arg.hash().low});
  }
  node.args = std::move(args);
  node_ = std::make_shared<const Node>(std::move(node));
}

std::optional<int64_t> Expr::as_integer() const {
  if (op() != Op::Literal || is_float(dtype())) return std::nullopt;
  return node_->payload;
}

std::optional<float> Expr::as_float() const {
  if (op() != Op::Literal || !is_float(dtype())) return std::nullopt;
  return std::bit_cast<float>(static_cast<uint32_t>(node_->payload));
}

Expr Expr::with_args(std::vector<Expr> args) const {
  return args == node_->args ? *this : Expr(op(), dtype(), std::move(args), node_->payload);
}

Expr literal(DType dtype, int64_t value) {
  return is_float(dtype) ? Expr(static_cast<double>(value)) : Expr(Op::Literal, dtype, {}, value);
}

Expr axis(int number) {
  ensure(number >= 0 && number < 64, "an axis number must fit the mask");
  return {Op::Axis, DType::I32, {}, number};
}

Expr read(int tensor, DType dtype, std::vector<Expr> indices) {
  for (const Expr& index : indices) {
    if (index.dtype() != DType::I32) {
      throw InputError("an index must be i32, not {}; convert it with i32(...)", short_name(index.dtype()));
    }
  }
  return {Op::Read, dtype, std::move(indices), tensor};
}

Expr cast(DType dtype, const Expr& value) {
  if (value.dtype() == dtype) return value;
  const std::optional<int64_t> integer = value.as_integer();
  if (integer && limits_of(dtype).contains({*integer, *integer})) return literal(dtype, *integer);
  return {Op::Cast, dtype, {value}};
}

Expr apply(Op op, std::vector<Expr> args) {
  const OpInfo& info = info_of(op);
  if (std::cmp_not_equal(args.size(), info.arity)) {
    throw InputError("'{}' takes {} operand(s), not {}", info.spelling, info.arity, args.size());
  }
  if (info.arity >= 2) unify(op, args[args.size() - 2], args.back());
  if (is_float_function(op)) args[0] = adapt(args[0], DType::F32);

  const Expr first = args[0];
  const DType operand = args.back().dtype();
  if (op == Op::Select || is_logic(op)) {
    require(first.dtype() == DType::Bool, op, "a condition (bool)", first);
  } else if (is_float_function(op)) {
    require(is_float(operand), op, "f32", first);
  } else if ((op >= Op::FixedMul && op <= Op::ShiftRight) || op == Op::NibbleDot) {
    const bool takes_i64 = op == Op::ShiftRight;
    require(operand == DType::I32 || (takes_i64 && operand == DType::I64), op,
            takes_i64 ? "i32 or i64" : "i32", first);
  } else if (op != Op::Equal && op != Op::NotEqual) {
    require(operand != DType::Bool, op, "numbers", first);
    require((op != Op::Mod && op < Op::BitAnd) || !is_float(operand), op, "integers", first);
  }

  // The text form has no negative numbers, so negating one must give a literal for it to round-trip.
  if (op == Op::Neg) {
    if (const auto real = first.as_float()) return static_cast<double>(-*real);
    if (const auto integer = first.as_integer(); integer && operand == DType::I32 && *integer != INT32_MIN) {
      return -*integer;
    }
  }
  return {op, is_comparison(op) ? DType::Bool : operand, std::move(args)};
}

void visit(const Expr& root, const std::function<void(const Expr&)>& visitor) {
  std::unordered_set<Expr, ExprHasher> seen;
  const auto walk = [&](const auto& self, const Expr& node) -> void {
    if (!seen.insert(node).second) return;
    for (const Expr& arg : node.args()) self(self, arg);
    visitor(node);
  };
  walk(walk, root);
}

std::vector<Expr> find_all(const Expr& root, Op op) {
  std::vector<Expr> found;
  visit(root, [&](const Expr& node) {
    if (node.op() == op) found.push_back(node);
  });
  return found;
}

Expr rewrite(const Expr& root, const std::function<std::optional<Expr>(const Expr&)>& replace) {
  ExprMap<Expr> done;
  const auto walk = [&](const auto& self, const Expr& node) -> Expr {
    if (node.args().empty()) return replace(node).value_or(node);
    if (const auto known = done.find(node); known != done.end()) return known->second;
    std::optional<Expr> result = replace(node);
    if (!result) {
      std::vector<Expr> args;
      args.reserve(node.args().size());
      for (const Expr& arg : node.args()) args.push_back(self(self, arg));
      result = node.with_args(std::move(args));
    }
    return done.emplace(node, *result).first->second;
  };
  return walk(walk, root);
}

Expr rewrite_reads(const Expr& root, const std::function<Expr(const Expr&)>& replace) {
  ExprMap<Expr> replaced;
  const auto walk = [&](const auto& self, const Expr& expr) -> Expr {
    return rewrite(expr, [&](const Expr& node) -> std::optional<Expr> {
      if (node.op() != Op::Read) return std::nullopt;
      if (const auto known = replaced.find(node); known != replaced.end()) return known->second;
      std::vector<Expr> indices;
      for (const Expr& index : node.args()) indices.push_back(self(self, index));
      return replaced.emplace(node, replace(node.with_args(std::move(indices)))).first->second;
    });
  };
  return walk(walk, root);
}

Expr substitute(const Expr& root, std::span<const Expr> values) {
  ensure(std::cmp_less_equal(std::bit_width(root.axis_mask()), values.size()), "every axis needs a value");
  return rewrite(root, [&](const Expr& node) -> std::optional<Expr> {
    if (node.axis_mask() == 0) return node;
    if (node.op() == Op::Axis) return values[node.id()];
    return std::nullopt;
  });
}

std::vector<Expr> conjuncts_of(const Expr& condition) {
  if (condition.op() != Op::And) return {condition};
  std::vector<Expr> all = conjuncts_of(condition.arg(0));
  for (Expr& conjunct : conjuncts_of(condition.arg(1))) {
    if (std::ranges::find(all, conjunct) == all.end()) all.push_back(std::move(conjunct));
  }
  return all;
}

}  // namespace hone
