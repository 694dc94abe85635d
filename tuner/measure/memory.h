// What tuning takes of a device's memory. Small boards have a few dozen MiB to spare.
#pragma once

#include "ir/model.h"
#include "ir/records.h"
#include "schedules/plan.h"

namespace hone {

// What a runner may hold: the free memory less its own needs and its threads'. On a GPU, which has a copy of
// everything and on a board shares the memory, half of that. Where the device does not tell, there is no
// limit.
int64_t usable_bytes(const DeviceMemory& memory, int threads, bool has_own_memory);

// A task's inputs and outputs, and the outputs that candidates are compared with.
int64_t tensor_bytes(const Task& task);

// A kernel's packed constants and its scratch.
int64_t kernel_bytes(const MemoryNeeds& needs, int threads);

// A compiled model that is loaded and bound to its inputs and outputs.
int64_t model_bytes(const Task& signature, int64_t library_bytes, int64_t arena_bytes);

// Throws InputError, with what is needed, unless each task and the whole model fit the setting's device. The
// model has been placed on its processor.
void require_memory(const Workload& workload, const Setting& setting);

// "12.5 MiB".
}  // namespace hone
