// Scaled dot-product attention, and what transformers do around it.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// From [batch, sequence, heads * size] to [batch, heads, sequence, size], and back.
Value split_heads(const Value& x, int64_t heads);
Value join_heads(const Value& x);

// Tensors are [batch, heads, sequence, size]. Neighbouring heads of the queries may share one of the keys and
// values.
struct Attention {
  Value queries;
  Value keys;
  Value values;
  std::optional<double> scale;  // By default 1 / sqrt(size).
  double soft_cap = 0;          // Above 0, scores become soft_cap * tanh(score / soft_cap).
  std::optional<Value>
      bias;  // Floats that are added after that, and broadcast to [batch, heads, queries, keys].

  // Which keys a query sees. Both are an i32 for each of the batch, or one for all.
  std::optional<Value> first_place;  // Where among the keys the first query stands; by default at 0.
  std::optional<Value> lengths;      // The keys that are no padding.
  int64_t sees_before = -1;          // The keys on that side of its own place; below 0 is all.
  int64_t sees_after = -1;
};

// Takes the keys a block at a time, and only the blocks that are in use, so the scores are never all in
// memory. A query that sees nothing gives zeros.
Value attend(const Attention& attention);

// The whole [batch, heads, queries, keys], for a model that asks for it.
enum class Scores : uint8_t { Products, Capped, Biased, Weights };
Value scores_of(const Attention& attention, Scores which);

// Turns pairs of the first elements of each head of `x` by angles whose `cosines` and `sines` are
// [batch or 1, sequence, pairs]. A pair is two neighbours if `is_interleaved`, and otherwise one of each
// half.
Value rotate(const Value& x, const Value& cosines, const Value& sines, bool is_interleaved);

// x / sqrt(mean(x^2) + epsilon) over `dims`.
Value rms_normalized(const Value& x, const Shape& dims, double epsilon);

}  // namespace hone::ops
