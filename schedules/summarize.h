#pragma once

#include <vector>

#include "schedules/program.h"

namespace hone {

NestSummary summarize(const Nest& nest, const std::vector<Buffer>& buffers);

// Whether a load of a constant can be laid out in reading order, and would gain from it.
bool is_packable(const Expr& load, const Nest& nest, const std::vector<Buffer>& buffers);

}  // namespace hone
