/* The body of a model whose steps are split between the CPU and an OpenCL device. Each has an arena, both
 * with the same plan, and a tensor is copied to the same offset in the other when a step there needs it. The
 * generated header states the contracts. */
#ifndef HONE_SPLIT_H
#define HONE_SPLIT_H

#include "gpu_library.h"
#include "model.h"

typedef struct hone_transfer {
  int32_t is_to_gpu;
  uint64_t offset_bytes;
  uint64_t bytes;
} hone_transfer;

typedef struct hone_split_step {
  int32_t gpu_step;       /* Its number there, or -1 for one of the CPU's. */
  int32_t first_transfer; /* Those up to the next step's come before it. */
} hone_split_step;

typedef struct hone_split_table {
  const hone_model_table* cpu;
  const hone_gpu_table* gpu;    /* Null if it has no step. */
  const hone_split_step* steps; /* One more than there are, whose transfers fetch the outputs. */
  const hone_transfer* transfers;
  int32_t transfer_count;
} hone_split_table;

typedef struct hone_split hone_split;

HONE_LINKAGE hone_status hone_split_create(const hone_split_table* table, int32_t threads, void* arena,
                                           uint64_t arena_bytes, const char* device, const char* cache_folder,
                                           hone_listener listener, void* context, hone_split** created);
HONE_LINKAGE void hone_split_destroy(hone_split* split);
HONE_LINKAGE hone_status hone_split_run(hone_split* split, const void* const* inputs, void* const* outputs,
                                        int32_t first_step, int32_t step_count);
HONE_LINKAGE hone_status hone_split_read_arena(hone_split* split, uint64_t offset_bytes, uint64_t bytes,
                                               void* to);

#endif
