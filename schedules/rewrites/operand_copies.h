// A product of two activations has no operand that could be packed ahead of time. So one of them is first
// copied into the order in which a tile reads it. For attention's scores:
//
//   sum(d) q[i, h, d] * k[j, h, d]   becomes   sum(d) q[i, h, d] * copy[h, d, j]
//
// Then vectors run along j, which a tile of many i shares, in place of each result folding a vector of its
// own.
#pragma once

#include <optional>

#include "schedules/rewrites/rewrites.h"

namespace hone {

// Whether the stage sums products of two float activations, each of which several results share.
bool could_copy_operand(const Task& task, const Tensor& stage);

// Adds the copy, with the suffix "operand", and gives what replaces `stage`. Nothing if it does not fit.
std::optional<Tensor> with_copied_operand(const Tensor& stage, const std::string& key, RewrittenTask& into);

}  // namespace hone
