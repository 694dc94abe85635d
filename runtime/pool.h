/* The thread pool that kernels run on, when tuned and when deployed. Each user has its own; nothing is
 * global. */
#ifndef HONE_POOL_H
#define HONE_POOL_H

#include <stdint.h>

#include "linkage.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hone_pool hone_pool;

/* A generated kernel. `buffers` holds the task's inputs, its outputs, its packed constants and its scratch,
   in that order; the last two start on a cache line. Returns 0. */
typedef int32_t (*hone_kernel)(hone_pool* pool, void* const* buffers);

/* Does parts `begin` to `end` - 1 of one step of a kernel. `thread` counts from 0, the caller. */
typedef int32_t (*hone_step)(void* const* buffers, int32_t begin, int32_t end, int32_t thread);

/* `threads` includes the caller. Returns null if memory or threads are lacking. */
HONE_LINKAGE hone_pool* hone_pool_create(int32_t threads);
HONE_LINKAGE void hone_pool_destroy(hone_pool* pool);

/* Does every part once and returns 0 when all are done. One call at a time for each pool. The caller works
   too. Parts may run in any order and on any thread, and all that they wrote is visible on return. It
   allocates nothing. */
HONE_LINKAGE int32_t hone_parallel(hone_pool* pool, hone_step step, void* const* buffers, int32_t parts);

#ifdef __cplusplus
}
#endif
#endif
