// What one work item of a GPU does.
#pragma once

#include "codegen/tiles/halide_ir.h"
#include "schedules/plan.h"

namespace hone {

// The integers that the code takes beside its buffers: the item's place in the grid, its number within its
// group, and the size of that group.
constexpr std::array kItemVariables{"item0", "item1", "item2", "member", "members"};

// Finds the item's tile from its place in the grid, and computes it. An item past the grid does nothing but
// help to fill local memory, since every item of a group must reach the barrier.
Stmt emit_work_item(const PlannedNest& planned, const std::vector<Buffer>& buffers);

}  // namespace hone
