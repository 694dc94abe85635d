// Instructions that Halide does not know: Arm's dot products of bfloats and of mixed signs, its matrix
// products, and x86's permutes of bytes.
//
// Halide calls no outside function on vectors. So a tile puts the operands on its stack and calls a stand-in,
// which LLVM later inlines, leaving the one instruction on registers.
#pragma once

#include <string>

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"
#include "schedules/rewrites/dots.h"

namespace hone {

// Whether the nest's sums take one of them, and whether anything in it may.
bool sums_by_stand_ins(const PlannedNest& planned);
bool needs_stand_ins(const PlannedNest& planned);

// As emit_dot() of integers.h, on four lanes or fewer; or, with `is_matrix`, as schedules/matrix_products.h
// has it.
Value emit_stand_in(const Value& total, const Value& data, const Value& weights, DotTypes types,
                    bool is_matrix, Sequence& code);

// The bytes at up to 16 indices of a buffer of 256.
Value emit_look_up(Halide::Type element, const std::string& buffer, const Value& indices, Sequence& code);

// Around the code of both.
Stmt with_stand_in_operands(const Stmt& body);

// Replaces the declarations of stand-ins in the text of LLVM's IR by their definitions.
std::string with_stand_ins_defined(std::string module);

}  // namespace hone
