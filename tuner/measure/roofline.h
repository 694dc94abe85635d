// How fast a task could run on a device. The search spends its budget by the distance from this.
#pragma once

#include "ir/records.h"
#include "ir/task.h"

namespace hone {

// The larger of FLOPs / peak and compulsory bytes / bandwidth; 0 if the rates are unknown. A task whose bytes
// are at most twice the L2 caches of the threads in use is taken to be bound by arithmetic alone.
double roofline_ms(const Task& task, const Setting& setting);

// Raises the setting's rates to those that a kernel reached, so that its task's roofline is no more than
// `kernel_ms`.
void raise_peaks(Setting& setting, const Task& task, double kernel_ms);

}  // namespace hone
