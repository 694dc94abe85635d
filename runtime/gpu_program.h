/* Building kernels, with a cache of the driver's binaries. */
#ifndef HONE_GPU_PROGRAM_H
#define HONE_GPU_PROGRAM_H

#include "gpu_launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the kernel of each launch. `cache_folder` is null for the user's own, or empty for none. The cache
   only ever saves time: an entry that is damaged, stale or refused is built again. */
HONE_LINKAGE hone_status hone_gpu_load(hone_gpu* gpu, const char* source, const char* cache_folder,
                                       hone_launch* launches, int32_t count);
HONE_LINKAGE void hone_gpu_unload(hone_gpu* gpu, hone_launch* launches, int32_t count);

#ifdef __cplusplus
}
#endif

#endif
