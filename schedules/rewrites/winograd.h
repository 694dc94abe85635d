#pragma once

#include <optional>
#include <string>

#include "schedules/rewrites/rewrites.h"

namespace hone {

// Whether the stage sums data times constants over two sliding windows of 3 and over channels. That is read
// from the accesses: any layout or padding fits, and a stride or dilation does not.
bool fits_winograd(const Task& task, const Tensor& stage);

// Adds the stages of F(tile x tile, 3x3), for a tile of 2 or 4, and gives what replaces `stage`. Gives
// nothing, and adds nothing, if it does not fit.
std::optional<Tensor> winograd(const Tensor& stage, int tile, const std::string& key, RewrittenTask& into);

}  // namespace hone
