// Reduces a nest's expressions to the strides, guards and counts from which its tilings are judged.
#pragma once

#include <vector>

#include "schedules/program.h"

namespace hone {

// `nest` has been flattened. Its own summary is not read.
NestSummary summarize(const Nest& nest, const std::vector<Buffer>& buffers);

// Whether a load of a constant can be laid out in reading order, and would gain from it. It must be
// unguarded, the same in every band, and at an offset that depends on no data. A load that already walks its
// buffer along a single axis, as that of a bias does, gains nothing.
bool is_packable(const Expr& load, const Nest& nest, const std::vector<Buffer>& buffers);

// Whether it is an unguarded look-up by data, in a constant of 256 bytes.
bool is_byte_table(const Expr& load, const std::vector<Buffer>& buffers);

}  // namespace hone
