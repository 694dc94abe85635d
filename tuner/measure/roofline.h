#pragma once

#include "ir/records.h"
#include "ir/task.h"

namespace hone {

// The larger of FLOPs / peak and compulsory bytes / bandwidth; 0 if the rates are unknown. A task that fits
// in the cores' own caches is bound by arithmetic alone.
double roofline_ms(const Task& task, const Setting& setting);

// Raises the setting's rates to those that a kernel reached.
void raise_peaks(Setting& setting, const Task& task, double kernel_ms);

}  // namespace hone
