// What one work item of a GPU does.
#pragma once

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"

namespace hone {

// The integers that the code takes beside its buffers: the item's place in the grid, its number within its
// group, and the size of that group.
constexpr std::array kItemVariables{"item0", "item1", "item2", "member", "members"};

// An item past the grid does nothing but help to fill local memory.
Stmt emit_work_item(const PlannedNest& planned, const std::vector<Buffer>& buffers);

}  // namespace hone
