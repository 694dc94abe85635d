// Instructions that Halide does not know: Arm's dot products of bfloats and of mixed signs, and its matrix
// products.
//
// Halide calls no outside function on vectors. So a tile puts the operands on its stack and calls a stand-in,
// which LLVM later inlines, leaving the one instruction on registers.
#pragma once

#include <string>

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"
#include "schedules/rewrites/dots.h"

namespace hone {

// Whether the nest's sums take one of them.
bool needs_stand_ins(const PlannedNest& planned);

// As emit_dot() of integers.h, on four lanes or fewer; or, with `is_matrix`, as schedules/matrix_products.h
// has it. It must lie within with_stand_in_operands().
Value emit_stand_in(const Value& total, const Value& data, const Value& weights, DotTypes types,
                    bool is_matrix, Sequence& code);
Stmt with_stand_in_operands(const Stmt& body);

// Defines them all, as the text of LLVM's IR.
std::string stand_in_definitions();

}  // namespace hone
