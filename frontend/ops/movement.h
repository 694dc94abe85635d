#pragma once

#include "frontend/graph_builder.h"

// Operators that only move elements.
namespace hone::ops {

// One extent may be -1.
Value reshape(const Value& x, Shape shape);
// No dimensions means all that have extent 1.
Value squeeze(const Value& x, const Shape& dims);
// `dims` count in the result.
Value unsqueeze(const Value& x, const Shape& dims);
// Makes a vector broadcast along one dimension of a tensor of the given rank.
Value along(const Value& vector, int dim, int rank);

// Dimension k of the result is dimension order[k] of `x`.
Value transpose(const Value& x, const Shape& order);
Value channels_first(const Value& x);
Value channels_last(const Value& x);

// As a slice in Python: negative ends count from the back, and ends are clamped.
Value slice(const Value& x, int dim, int64_t begin, int64_t end, int64_t step = 1);
std::vector<Value> split(const Value& x, int dim, const Shape& extents);
Value concatenate(std::vector<Value> parts, int64_t dim);

Value expand(const Value& x, const Shape& shape);
Value tile(const Value& x, const Shape& repeats);

// What lies beyond the ends of a b c: c b|a b c for Reflect, b a|a b c for Mirror.
enum class Border : uint8_t { Constant, Edge, Reflect, Mirror, Wrap };
Expr index_within(const Expr& index, int64_t extent, Border border);
// Negative amounts crop.
Value pad(const Value& x, const Shape& before, const Shape& after, Border border, const Expr& fill);

// Negative indices count from the back. Constant ones must be in range, and others are clamped.
Value gather(const Value& x, const Value& indices, int dim, int batch_dims = 0);
Value gather_elements(const Value& x, const Value& indices, int dim);
Value gather_nd(const Value& x, const Value& indices, int batch_dims);

// With `block_first`, a pixel's place in its block is the major part of the deep channel.
Value depth_to_space(const Value& x, int64_t block, bool block_first);
Value space_to_depth(const Value& x, int64_t block, bool block_first);

}  // namespace hone::ops
