// Operators that sort and search. Places are i32, and the size of most results depends on the data.
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

// The places along `dim` of the k greatest or least elements, in order. Of equals the earlier comes first.
Value top_places(const Value& x, int dim, const Expr& k, bool takes_greatest = true);

// The row-major offsets of the elements that hold true.
Value places_of(const Value& flags);

// [rank, how many]: the indices of the elements that are not zero.
Value non_zero(const Value& x);

struct Distinct {
  Value first_places;  // Of each distinct slice.
  Value numbers;       // For each slice: which of the distinct ones it equals.
  Value counts;
};

// Of the slices along dimension 0, in rising order or else in that of their first places.
Distinct distinct_slices(const Value& x, bool sorts);

// Greedy non-maximum suppression. `boxes` is [batch, n, 4], two opposite corners each, and `scores` is
// [batch, classes, n], with -infinity for a box to leave out. Gives [batch, classes, most]: the boxes that
// are kept, by falling score, and then -1.
Value suppress(const Value& boxes, const Value& scores, const Value& most_overlap, const Expr& most);

}  // namespace hone::ops
