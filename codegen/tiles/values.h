#pragma once

#include <vector>

#include "codegen/tiles/halide_ir.h"
#include "ir/simplify.h"
#include "schedules/plan.h"

namespace hone {

// In an unrolled tile, these two axes count the lanes of a whole vector and of the one partial vector.
constexpr int kLaneAxis = kBandAxis - 1;
constexpr int kPartialLaneAxis = kTileAxisCount;

// The lanes that a piece of code works on: `active` of `width`.
struct Lanes {
  int width = 1;
  int active = 1;
  int axis_number = kLaneAxis;

  Value mask() const { return active == width ? Value() : ramp(0, 1, width) < active; }
};

// Emits expressions into one stretch of straight-line code, each distinct one once. An expression that does
// not depend on the lanes stays scalar.
class ValueEmitter {
 public:
  ValueEmitter(const std::vector<Buffer>& buffers, std::vector<Interval> ranges, const Isa& isa)
      : buffers_(buffers), arch_(*isa.arch), simplify_(std::move(ranges)) {}

  Sequence& code() { return code_; }
  Expr simplified(const Expr& expr) { return simplify_(expr); }

  // Gives a leaf, such as an Op::Reduced, its value.
  void define(const Expr& leaf, const Value& value) { known_[leaf] = value; }

  // Of these scalar loads or words, each run of `count` neighbours is done as one vector, from whose lanes
  // products take their factors.
  void load_together(const std::vector<Expr>& loads, int count);

  void multiply_in_half() { multiplies_in_half_ = true; }

  // `expr` has been simplified.
  Value emit(const Expr& expr, Lanes lanes);

  void emit_store(int buffer, const Expr& offset, const Value& value, Lanes lanes);
  void emit_prefetch(int buffer, const Expr& offset);

 private:
  Value compute(const Expr& expr, Lanes lanes);
  std::optional<Value> fuse_multiply_add(const Expr& expr, Lanes lanes);
  Value emit_factor(const Expr& factor, const Expr& other, Lanes lanes);
  Value emit_word(const Expr& expr, Lanes lanes);
  Value emit_run(const Expr& first);
  Value emit_load(const Expr& expr, Lanes lanes);
  Value emit_index(const Expr& offset, Lanes lanes);
  Expr in_lane(const Expr& expr, Lanes lanes, int lane);
  // Whether it is a scalar, or a whole dense vector.
  bool is_plain_load(const Expr& expr, Lanes lanes);
  Value load_lane_by_lane(const Expr& expr, Lanes lanes);
  bool spare_lanes_are_in_buffer(const Expr& expr, Lanes lanes);

  const std::vector<Buffer>& buffers_;
  const Architecture& arch_;

  bool multiplies_in_half_ = false;
  Simplifier simplify_;
  ExprMap<Value> known_;
  ExprMap<std::pair<Expr, int>> lane_of_;  // For a scalar load: the first of its run, and its lane there.
  int run_length_ = 1;
  ExprMap<Value> vectors_;  // By the first load of a run.
  Sequence code_;
};

}  // namespace hone
