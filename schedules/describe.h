// The loop nest that `hone tasks --task K` prints.
#pragma once

#include <string>

#include "schedules/plan.h"

namespace hone {

// The loops of a kernel as indented pseudo-code, for people to read. Loops of one pass are left out,
// `registers[...]` gives the register tile, and `f(...)` stands for an epilogue with its operands.
std::string loop_nest_text(const KernelPlan& plan);

}  // namespace hone
