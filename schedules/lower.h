// Lowering: from a task's tensor expressions and a schedule's structure to loop nests over flat buffers.
#pragma once

#include "ir/targets/target.h"
#include "schedules/program.h"

namespace hone {

// Places every stage and makes the nests. A request that cannot be met becomes the nearest that can, and
// Program::structure tells what was done. A stage without a request is placed by rule: it is inlined if it
// costs next to nothing or would hardly be recomputed, and is otherwise stored.
Program lower(const Task& task, const Structure& requested);

// Applies exactly this schedule. Throws InputError if it does not fit the task or the instruction set.
ScheduledTask apply_schedule(const Task& task, const Schedule& schedule, const Isa& isa);

// The same, where the schedule's structure has been lowered already.
ScheduledTask apply_schedule(std::shared_ptr<const Program> program, const Schedule& schedule,
                             const Isa& isa);

}  // namespace hone
