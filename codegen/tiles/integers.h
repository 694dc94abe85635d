// The operations of quantized arithmetic, in the forms from which each target's instructions follow.
#pragma once

#include "codegen/tiles/halide_ir.h"
#include "ir/targets/target.h"
#include "schedules/rewrites/dots.h"

namespace hone {

// Each of these three takes operands of one width; docs/task-language.md defines their rounding. This one is
// (a * max(fraction, 0) + 2^30) >> 31, with the product in 64 bits.
Value emit_fixed_mul(const Value& a, const Value& fraction, HighProduct instruction, Sequence& code);
// a / 2^bits, with a half going away from zero. In both shifts `bits` is clamped to the type's width.
Value emit_shift_round(const Value& a, const Value& bits, Sequence& code);
// a / 2^bits, rounded down.
Value emit_shift_right(const Value& a, const Value& bits);

// total + the sum of the products of the parts of each lane's two words. All three have one width. It
// is written as a widening product under a horizontal sum, the pattern that Halide turns into a dot-product
// instruction.
Value emit_dot(const Value& total, const Value& data, const Value& weights, DotTypes types);

// The same for bytes of one signedness, by a call of dot_signed or dot_unsigned for each lane.
Value emit_dot_calls(const Value& total, const Value& data, const Value& weights, DotTypes types,
                     Sequence& code);

// total + Op::NibbleDot of the other two.
Value emit_nibble_dot(const Value& total, const Value& nibbles, const Value& bytes, const Architecture& arch,
                      ByteDots byte_dots, Sequence& code);

}  // namespace hone
