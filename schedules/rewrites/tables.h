// A chain of stages that makes each element from one byte alone is a table of 256 results, which is a
// constant. A quantized activation such as x * sigmoid(x) dequantizes, looks up, multiplies and requantizes;
// it becomes one look-up.
#pragma once

#include <optional>

#include "schedules/rewrites/rewrites.h"

namespace hone {

constexpr int64_t kByteValues = 256;

// Whether the stage ends such a chain, gives bytes, and would be spared a look-up or some arithmetic.
bool could_tabulate(const Task& task, const Tensor& stage);

// Adds the table of the longest chain, and gives what replaces `stage`. Nothing if it does not fit.
std::optional<Tensor> with_table(const Tensor& stage, const std::string& key, RewrittenTask& into);

}  // namespace hone
