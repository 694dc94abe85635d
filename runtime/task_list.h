/* The body of a compiled task list. Its generated driver supplies the table and gives these their public
 * names. */
#ifndef HONE_TASK_LIST_H
#define HONE_TASK_LIST_H

#include "abi.h"
#include "half.h"
#include "pool.h"

/* One task. `pack` lays its constants out in `packed_bytes` of memory, which `run` then reads. Its scratch
   takes shared_scratch_bytes + threads * thread_scratch_bytes. */
typedef struct hone_task_entry {
  hone_task_info info;
  hone_kernel pack;
  hone_kernel run;
  uint64_t packed_bytes;
  uint64_t shared_scratch_bytes;
  uint64_t thread_scratch_bytes;
  /* If it is not 0, the kernels take halves, and copies of the float tensors take this much after the packed
  constants, each from a cache line on. */
  uint64_t half_bytes;
  hone_float_form form;
} hone_task_entry;

typedef struct hone_task_table {
  const char* cpu_feature;
  int32_t default_threads;
  int32_t count;
  const hone_task_entry* entries; /* By rising index. */
} hone_task_table;

/* An instance. Its tasks share one pool and one scratch buffer, so it runs one call at a time. */
typedef struct hone_list hone_list;

/* The generated header states the contracts. */
HONE_LINKAGE const hone_task_info* hone_list_task(const hone_task_table* table, int32_t index);
HONE_LINKAGE hone_status hone_list_create(const hone_task_table* table, int32_t threads, hone_list** created);
HONE_LINKAGE void hone_list_destroy(hone_list* list);
HONE_LINKAGE hone_status hone_list_pack(hone_list* list, int32_t index, const void* const* inputs);
HONE_LINKAGE hone_status hone_list_run(hone_list* list, int32_t index, const void* const* inputs,
                                       void* const* outputs);

#endif
