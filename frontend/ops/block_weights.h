// Weights of a few bits with a scale for each short block, as language models have them. They stay packed,
// and kernels unpack them in registers.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// weight[n, k] = (code[n, k] - zero_points[n, block]) * scales[n, block]
struct BlockWeights {
  Value words;  // i32[n, blocks, words of a block]. The first code is in the lowest bits.
  int bits = 4;
  Value scales;
  std::optional<Value> zero_points;  // By default the middle code.
};

// Codes of so many bits from the low end of each byte on, as bytes, along the last dimension.
Value unpacked(const Value& bytes, int bits);

// The words for unsigned codes of [n, blocks, size].
Value packed(const Value& codes, int bits);

// x[..., k] times the transposed weights, of which the last block may be longer than needed. With
// `rounds_data`, which is for 4 bits, each block of `x` is first rounded to bytes, so that dot products of
// integers do the work.
Value block_product(const Value& x, const BlockWeights& weights, bool rounds_data);

// Repeats each element `size` times along `dim`, up to that dimension's extent in `shape`.
Value spread_over_blocks(const Value& x, int dim, int64_t size, const Shape& shape);

}  // namespace hone::ops
