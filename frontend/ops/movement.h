// Operators that only move elements. Each is a stage that reads its operand at other indices; the passes
// decide later whether that takes a copy. A `dim` of type int must be in range already, as from Value::dim().
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// Keeps the row-major order of the elements. One extent may be -1, and is then inferred. Counts are carried
// over, so `shape` has capacities.
Value reshape(const Value& x, Shape shape);
// No dimensions means all that have extent 1.
Value squeeze(const Value& x, const Shape& dims);
// `dims` count in the result.
Value unsqueeze(const Value& x, const Shape& dims);

// Makes a vector broadcast along one dimension of a tensor of the given rank: for dimension 1 of 4, [C]
// becomes [C, 1, 1].
Value along(const Value& vector, int dim, int rank);

// Dimension k of the result is dimension order[k] of `x`.
Value transpose(const Value& x, const Shape& order);

// From [N, space..., C] to [N, C, space...], and back.
Value channels_first(const Value& x);
Value channels_last(const Value& x);

// As a slice in Python: negative ends count from the back, and ends are clamped.
Value slice(const Value& x, int dim, int64_t begin, int64_t end, int64_t step = 1);

// `extents` must add up to the extent of `dim`.
std::vector<Value> split(const Value& x, int dim, const Shape& extents);

// Parts without elements are left out, whatever their shapes.
Value concatenate(std::vector<Value> parts, int64_t dim);

// Broadcasts both ways, so an extent of 1 in `shape` keeps that of `x`.
Value expand(const Value& x, const Shape& shape);
Value tile(const Value& x, const Shape& repeats);

// What lies beyond the ends of a b c: c b|a b c for Reflect, b a|a b c for Mirror.
enum class Border : uint8_t { Constant, Edge, Reflect, Mirror, Wrap };

// Maps any index into [0, extent). For Constant it only clamps, and the caller selects the fill.
Expr index_within(const Expr& index, int64_t extent, Border border);

// Takes two amounts for each dimension, and negative ones crop. Only Border::Constant uses `fill`.
Value pad(const Value& x, const Shape& before, const Shape& after, Border border, const Expr& fill);

// An index from data, as an i32 that is sure to be in range. A negative one counts from the back.
Expr checked_index(const Expr& index, const Extent& extent);

// Negative indices count from the back. Constant ones must be in range, and others are clamped. The shapes
// are those of ONNX's Gather, GatherElements and GatherND. The first `batch_dims` dimensions are common to
// `x` and `indices`.
Value gather(const Value& x, const Value& indices, int dim, int batch_dims = 0);
Value gather_elements(const Value& x, const Value& indices, int dim);
Value gather_nd(const Value& x, const Value& indices, int batch_dims);

// Reverses the first lengths[b] elements along `dim`, for each index b of `batch_dim`.
Value reversed_up_to(const Value& x, const Value& lengths, int dim, int batch_dim);

// Both take [N, C, H, W]. With `block_first`, a pixel's place in its block is the major part of the deep
// channel, as in ONNX's mode DCR; otherwise it is the minor part, as in CRD.
Value depth_to_space(const Value& x, int64_t block, bool block_first);
Value space_to_depth(const Value& x, int64_t block, bool block_first);

}  // namespace hone::ops
