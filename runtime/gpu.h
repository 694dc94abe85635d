/* An OpenCL device and its memory, for the runner and for compiled libraries alike. A function that fails
   tells the listener why. */
#ifndef HONE_GPU_H
#define HONE_GPU_H

#include "abi.h"
#include "half.h"
#include "opencl_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Drivers run out of memory when launches pile up, however short each is. */
enum { HONE_MOST_IN_FLIGHT = 32 };

/* One device with one in-order queue. One thread at a time may use it. */
typedef struct hone_gpu {
  hone_cl cl;
  void* device;
  void* context;
  void* queue;
  char name[HONE_CL_NAME_BYTES];
  hone_listener listener;
  void* listener_context;
  double max_launch_ms; /* 0 for no limit. */
  double busy_ms;       /* Of the launches that have been waited for, by the device's own clock. */
  void* in_flight[HONE_MOST_IN_FLIGHT]; /* Events. */
  int32_t in_flight_count;
} hone_gpu;

/* Opens the first device whose name contains `wanted`; a GPU before any other kind. Without a listener,
   messages go to standard error. Close it even after a failure. */
HONE_LINKAGE hone_status hone_gpu_open(hone_gpu* gpu, const char* wanted, hone_listener listener,
                                       void* context);
HONE_LINKAGE void hone_gpu_close(hone_gpu* gpu);

/* Tells the listener, and gives `status` back. */
HONE_LINKAGE hone_status hone_gpu_say(const hone_gpu* gpu, hone_status status, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

/* HONE_OK for a code of 0; any other is named. */
HONE_LINKAGE hone_status hone_gpu_check(const hone_gpu* gpu, int32_t code, const char* doing);

/* Where a tensor starts: an OpenCL buffer, and an offset into it. */
typedef struct hone_place {
  void* memory;
  uint32_t offset_bytes;
} hone_place;

/* A buffer must be under 4 GiB, as offsets have 32 bits. Freeing null does nothing. */
HONE_LINKAGE hone_status hone_gpu_allocate(hone_gpu* gpu, uint64_t bytes, void** memory);
HONE_LINKAGE void hone_gpu_free(hone_gpu* gpu, void* memory);

/* Waits for the launches before it. `access` is HONE_CL_MAP_READ or HONE_CL_MAP_WRITE. */
HONE_LINKAGE hone_status hone_gpu_map(hone_gpu* gpu, hone_place place, uint64_t bytes, uint64_t access,
                                      void** mapped);
HONE_LINKAGE hone_status hone_gpu_unmap(hone_gpu* gpu, void* memory, void* mapped);

/* Both wait for the launches before them. `bytes` counts the host's side; `form` is that of its floats
   on the device. */
HONE_LINKAGE hone_status hone_gpu_write(hone_gpu* gpu, hone_place to, const void* from, uint64_t bytes,
                                        hone_float_form form);
/* With `gaps`, what lies between that tensor's elements is left as it is. */
HONE_LINKAGE hone_status hone_gpu_read(hone_gpu* gpu, hone_place from, void* to, uint64_t bytes,
                                       hone_float_form form, const hone_tensor_info* gaps);

#ifdef __cplusplus
}
#endif

#endif
