// What a task costs on any device: the two sides of its roofline.
#pragma once

#include <cstdint>

#include "ir/task.h"

namespace hone {

// Operations on data in one evaluation of `expr`. A multiply-add is two; index arithmetic is free.
int64_t flops_of(const Expr& expr);

// Every stage computed once and directly, except those that depend on constants alone.
int64_t flops_of(const Task& task);

// Each input read once, or as much of it as a look-up takes, and each output written once.
int64_t compulsory_bytes(const Task& task);

// For each tensor, whether it is known ahead of time: a constant, or a temporary made from constants alone.
std::vector<bool> constant_tensors(const Task& task);

}  // namespace hone
