// The operations of quantized arithmetic, in the forms from which each target's instructions follow.
#pragma once

#include "codegen/tiles/halide_ir.h"
#include "ir/targets/target.h"
#include "schedules/rewrites/dots.h"

namespace hone {

// Each takes operands of one width.
Value emit_fixed_mul(const Value& a, const Value& fraction, HighProduct instruction, Sequence& code);
Value emit_shift_round(const Value& a, const Value& bits, Sequence& code);
Value emit_shift_right(const Value& a, const Value& bits);

// total + the sum of the products of the parts of each lane's two words.
Value emit_dot(const Value& total, const Value& data, const Value& weights, DotTypes types);

}  // namespace hone
