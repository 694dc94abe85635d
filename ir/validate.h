// What makes a task valid. Generated code checks no bounds at run time, so it relies on the proofs made here.
#pragma once

#include <string_view>

#include "ir/task.h"

namespace hone {

// Each of these throws InputError with the cause; callers that read a file add the place.

// Checks rank, extents and size, without overflowing on any input.
void validate_shape(std::string_view name, const Shape& shape);

// An input may have any positive strides. An output's must keep its elements in row-major order without
// overlap, and a temporary has none.
void validate_strides(const Tensor& tensor);

// Checks a tensor that is about to be appended to `task`: the limits, and that every read stays inside its
// tensor wherever the enclosing selects let it happen.
void validate_next_tensor(const Task& task, const Tensor& tensor);

// Checks what only a whole task shows: that it has an output, uses its stages and is not nested too deeply.
void validate_whole(const Task& task);

}  // namespace hone
