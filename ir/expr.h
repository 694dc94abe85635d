// Scalar expressions: the right-hand side of a tensor's definition. docs/task-language.md gives the meaning
// of each operation.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/dtype.h"
#include "support/hash.h"

namespace hone {

// The order matters: code tests for ranges of it, such as the comparisons from Less to NotEqual and the float
// functions from Floor to Fmod, and info_of() indexes a table by it. The values order the terms of an index,
// and so are part of every task's key: a new operation goes last.
// clang-format off
enum class Op : uint8_t {
  Literal,
  Axis,     // The value of axis number id() of the enclosing stage.
  Read,     // Tensor number id() at args().
  Load,     // In loop nests only: buffer number id() at the offset args()[0] where args()[1] holds, else zero.
  Reduced,  // In loop nests only: the result of the nest's reduction.
  // In schedules only; see schedules/rewrites/dots.h.
Word,  // The values of args()[0] along kWordAxis, side by side in an i32.
Dot,  // The sum of the products of two words' parts.
Cast, Select,
  Add, Sub, Mul, Div, Mod, Min, Max, Neg, Abs,
  FixedMul, ShiftRound, ShiftRight,
  Less, LessEqual, Equal, NotEqual, And, Or, Not,
  Floor, Ceil, Round, Sqrt, Exp, Log, Tanh, FastTanh, Erf, Sigmoid, Sin, Cos, Atan, Fmod,
  BfloatBits,  // In schedules only: the 16 bits of the nearest bfloat, as an i32.
  BitAnd, BitOr, BitXor, NibbleDot,
};
// clang-format on

// How an operation is written, and what it costs.
struct OpInfo {
  Op op;
  std::string_view spelling;
  int arity;
  int precedence;  // Of an operator, where higher binds tighter; 0 for a function.
  int flops;       // What one use on floats counts for.
};

// The operations that the task language spells out: all from Select on, but BfloatBits.
std::span<const OpInfo> spelled_ops();
// `op` must be a spelled operation.
const OpInfo& info_of(Op op);

// An immutable tree that is cheap to copy, and that threads may share. Subtrees may be shared too. Each node
// holds a 128-bit hash of its structure, and `==` compares only that, in constant time. So `==` is C++'s
// equality; equal() builds the language's comparison.
class Expr {
 public:
  Expr() : Expr(0) {}
  Expr(int value) : Expr(int64_t{value}) {}  // NOLINT(google-explicit-constructor): for `x + 1`.
  Expr(int64_t value);                       // NOLINT(google-explicit-constructor): i32 if it fits, else i64.
  Expr(double value);                        // NOLINT(google-explicit-constructor): rounded to f32.

  // Checks nothing: prefer the functions below. `payload` is an id or an integer literal's value.
  Expr(Op op, DType dtype, std::vector<Expr> args, int64_t payload = 0);

  Op op() const { return node_->op; }
  DType dtype() const { return node_->dtype; }
  const std::vector<Expr>& args() const { return node_->args; }
  const Expr& arg(size_t position) const { return node_->args.at(position); }
  int id() const { return static_cast<int>(node_->payload); }  // Of an axis, a tensor or a buffer.

  // The value of a literal of the matching kind, else nothing.
  std::optional<int64_t> as_integer() const;
  std::optional<float> as_float() const;

  // These cover the whole tree, and are worked out when the node is made.
  bool uses_axis(int axis) const { return ((node_->axes >> axis) & 1U) != 0; }
  uint64_t axis_mask() const { return node_->axes; }  // Bit k is set if axis k is used.
  bool reads_data() const { return node_->reads_data; }
  int depth() const { return node_->depth; }
  int size() const { return node_->size; }  // Nodes when written out as a tree; saturates.
  Hash hash() const { return node_->hash; }

  // The same operation on other operands. Their types are not checked, and the node keeps its own.
  Expr with_args(std::vector<Expr> args) const;
  bool operator==(const Expr& other) const { return hash() == other.hash(); }

 private:
  struct Node {
    Op op;
    DType dtype;
    bool reads_data;
    int depth;
    int size;
    int64_t payload;
    uint64_t axes;
    Hash hash;
    std::vector<Expr> args;
  };
  std::shared_ptr<const Node> node_;
};

struct ExprHasher {
  size_t operator()(const Expr& expr) const { return expr.hash().low; }
};
template <typename Value>
using ExprMap = std::unordered_map<Expr, Value, ExprHasher>;

Expr literal(DType dtype, int64_t value);
inline Expr boolean(bool value) {
  return literal(DType::Bool, value ? 1 : 0);
}
// An i32. `number` runs from 0 to 63.
Expr axis(int number);
// Throws InputError unless every index is i32.
Expr read(int tensor, DType dtype, std::vector<Expr> indices);
// Folds a cast to the same type, and one of an integer literal that fits.
Expr cast(DType dtype, const Expr& value);

// Applies a spelled operation. An integer literal takes the type of the other operand; any other mix of types
// throws InputError.
Expr apply(Op op, std::vector<Expr> args);

inline Expr operator+(const Expr& a, const Expr& b) {
  return apply(Op::Add, {a, b});
}
inline Expr operator-(const Expr& a, const Expr& b) {
  return apply(Op::Sub, {a, b});
}
inline Expr operator*(const Expr& a, const Expr& b) {
  return apply(Op::Mul, {a, b});
}
inline Expr operator/(const Expr& a, const Expr& b) {
  return apply(Op::Div, {a, b});
}
inline Expr operator%(const Expr& a, const Expr& b) {
  return apply(Op::Mod, {a, b});
}
inline Expr operator-(const Expr& a) {
  return apply(Op::Neg, {a});
}
inline Expr operator<(const Expr& a, const Expr& b) {
  return apply(Op::Less, {a, b});
}
inline Expr operator<=(const Expr& a, const Expr& b) {
  return apply(Op::LessEqual, {a, b});
}
inline Expr operator>(const Expr& a, const Expr& b) {
  return b < a;
}
inline Expr operator>=(const Expr& a, const Expr& b) {
  return b <= a;
}
inline Expr operator&&(const Expr& a, const Expr& b) {
  return apply(Op::And, {a, b});
}
inline Expr operator||(const Expr& a, const Expr& b) {
  return apply(Op::Or, {a, b});
}
inline Expr operator!(const Expr& a) {
  return apply(Op::Not, {a});
}
inline Expr equal(const Expr& a, const Expr& b) {
  return apply(Op::Equal, {a, b});
}
inline Expr min(const Expr& a, const Expr& b) {
  return apply(Op::Min, {a, b});
}
inline Expr max(const Expr& a, const Expr& b) {
  return apply(Op::Max, {a, b});
}
inline Expr clamp(const Expr& value, const Expr& lo, const Expr& hi) {
  return min(max(value, lo), hi);
}
inline Expr select(const Expr& condition, const Expr& a, const Expr& b) {
  return apply(Op::Select, {condition, a, b});
}

// The steps of requantization: a * fraction / 2^31 with halves rounded up; a / 2^bits with halves rounded
// away from zero; and a / 2^bits rounded down.
inline Expr fixed_mul(const Expr& a, const Expr& fraction) {
  return apply(Op::FixedMul, {a, fraction});
}
inline Expr shift_round(const Expr& a, const Expr& bits) {
  return apply(Op::ShiftRound, {a, bits});
}
inline Expr shift_right(const Expr& a, const Expr& bits) {
  return apply(Op::ShiftRight, {a, bits});
}

inline Expr bit_and(const Expr& a, const Expr& b) {
  return apply(Op::BitAnd, {a, b});
}
inline Expr bit_xor(const Expr& a, const Expr& b) {
  return apply(Op::BitXor, {a, b});
}

// Over the four bytes of two i32: the sum of the low 4 bits of each of the first, times the second's as an
// i8.
inline Expr nibble_dot(const Expr& nibbles, const Expr& bytes) {
  return apply(Op::NibbleDot, {nibbles, bytes});
}

// Calls `visitor` once for each distinct node, operands first.
void visit(const Expr& root, const std::function<void(const Expr&)>& visitor);

// The distinct nodes of one kind, operands first.
std::vector<Expr> find_all(const Expr& root, Op op);

// Replaces each outermost node for which `replace` gives a value, and does not look into the replacement. A
// shared node is asked once, unless it is a leaf.
Expr rewrite(const Expr& root, const std::function<std::optional<Expr>(const Expr&)>& replace);

// Replaces each read by what `replace` makes of it, after the reads in its indices.
Expr rewrite_reads(const Expr& root, const std::function<Expr(const Expr&)>& replace);

// Puts `values[k]` in the place of axis k.
Expr substitute(const Expr& root, std::span<const Expr> values);

// The distinct operands of a chain of `&&`.
std::vector<Expr> conjuncts_of(const Expr& condition);

}  // namespace hone
