#pragma once

#include <string>

#include "schedules/plan.h"

namespace hone {

// The loops of a kernel as indented pseudo-code, for people to read.
std::string loop_nest_text(const KernelPlan& plan);

}  // namespace hone
