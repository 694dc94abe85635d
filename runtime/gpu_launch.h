/* Launching kernels within a device's limits. There are two: the size of a work group, which depends on
   the compiled kernel, and the time of one job, after which some drivers end it. A group that is too large
   is shrunk, and a launch that is too long is cut into slices. */
#ifndef HONE_GPU_LAUNCH_H
#define HONE_GPU_LAUNCH_H

#include "gpu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A copy of a buffer as an RGBA image. One of packed constants is filled before the first launch that follows
 * a change, and one of data before every launch. */
typedef struct hone_image {
  uint32_t channel_type; /* As OpenCL numbers them; 0 if there is no image. */
  uint32_t offset_bytes; /* Within its place. */
  size_t size[2];        /* In texels. */
  uint32_t data_place;   /* Counted from 1; 0 for the packed constants. */
  void* memory;
  hone_place source;
  int is_filled;
} hone_image;

/* A kernel takes a buffer for each of its task's places, then their offsets, then its image if it has one. It
   does nothing past `items`, is right for any group that is no larger than `group`, and may be run again. */
typedef struct hone_launch {
  const char* name;
  size_t items[3];
  size_t group[3]; /* Zeros leave it to the driver. */
  hone_image image;
  void* kernel;
  size_t slice; /* The items along the longest dimension that go into one launch; 0 until that is known. */
} hone_launch;

/* Sets the arguments, of which the last place but one holds the packed constants. It makes the image, and
 * shrinks the group if this kernel does not allow it, with a notice. */
HONE_LINKAGE hone_status hone_launch_bind(hone_gpu* gpu, hone_launch* launch, const hone_place* places,
                                          int32_t count);

/* Queues the kernel, in slices if it would pass the device's max_launch_ms. It need not have finished on
   return. With such a limit, the first call runs parts of the kernel several times and waits for them, to
   find the size of a slice. */
HONE_LINKAGE hone_status hone_launch_run(hone_gpu* gpu, hone_launch* launch);

/* Waits for all launches, and adds their times to busy_ms. */
HONE_LINKAGE hone_status hone_gpu_wait(hone_gpu* gpu);

#ifdef __cplusplus
}
#endif

#endif
