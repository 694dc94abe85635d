// Getting to know a device before tuning on it.
#pragma once

#include "requests/examination.h"
#include "requests/query.h"

namespace hone {

// For each of the destination's devices, named by its address: the setting that tuning would take, with its
// peak rates.
std::vector<Setting> survey(const Destination& destination);

// Tries each step that tuning takes, with one small kernel. A failed step is a result.
Examination diagnose(const Destination& destination);

}  // namespace hone
