/* The part of OpenCL 1.1 that Hone uses, found at run time. Nothing needs its headers or links its library.
 */
#ifndef HONE_OPENCL_API_H
#define HONE_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

#include "linkage.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  HONE_CL_OUT_OF_RESOURCES = -5,
  HONE_CL_INVALID_QUEUE_PROPERTIES = -35,
  HONE_CL_INVALID_WORK_GROUP_SIZE = -54,
  HONE_CL_INVALID_WORK_ITEM_SIZE = -55,
  HONE_CL_DEVICE_TYPE_CPU = 1 << 1,
  HONE_CL_DEVICE_TYPE_GPU = 1 << 2,
  HONE_CL_QUEUE_PROFILING_ENABLE = 1 << 1,
  HONE_CL_MEM_READ_ONLY = 1 << 2,
  HONE_CL_MEM_ALLOC_HOST_PTR = 1 << 4,
  HONE_CL_MAP_READ = 1 << 0,
  HONE_CL_MAP_WRITE = 1 << 1,
  HONE_CL_DEVICE_TYPE = 0x1000,
  HONE_CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
  HONE_CL_DEVICE_NAME = 0x102B,
  HONE_CL_DRIVER_VERSION = 0x102D,
  HONE_CL_DEVICE_VERSION = 0x102F,
  HONE_CL_DEVICE_EXTENSIONS = 0x1030,
  HONE_CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT = 0x103A,
  HONE_CL_RGBA = 0x10B5,
  HONE_CL_SIGNED_INT32 = 0x10D9,
  HONE_CL_HALF_FLOAT = 0x10DD,
  HONE_CL_FLOAT = 0x10DE,
  HONE_CL_PROGRAM_BINARY_SIZES = 0x1165,
  HONE_CL_PROGRAM_BINARIES = 0x1166,
  HONE_CL_PROGRAM_BUILD_LOG = 0x1183,
  HONE_CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
  HONE_CL_PROFILING_COMMAND_START = 0x1282,
  HONE_CL_PROFILING_COMMAND_END = 0x1283
};

/* Each function's result, name without "cl", and parameters. Every handle is a void*. */
#define HONE_CL_FUNCTIONS(X)                                                                                \
  X(int32_t, GetPlatformIDs, uint32_t, void**, uint32_t*)                                                   \
  X(int32_t, GetDeviceIDs, void*, uint64_t, uint32_t, void**, uint32_t*)                                    \
  X(int32_t, GetDeviceInfo, void*, uint32_t, size_t, void*, size_t*)                                        \
  X(void*, CreateContext, const intptr_t*, uint32_t, void* const*, void*, void*, int32_t*)                  \
  X(void*, CreateCommandQueue, void*, void*, uint64_t, int32_t*)                                            \
  X(void*, CreateBuffer, void*, uint64_t, size_t, void*, int32_t*)                                          \
  X(void*, CreateImage2D, void*, uint64_t, const uint32_t*, size_t, size_t, size_t, void*, int32_t*)        \
  X(int32_t, EnqueueCopyBufferToImage, void*, void*, void*, size_t, const size_t*, const size_t*, uint32_t, \
    void* const*, void**)                                                                                   \
  X(void*, CreateProgramWithSource, void*, uint32_t, const char**, const size_t*, int32_t*)                 \
  X(void*, CreateProgramWithBinary, void*, uint32_t, void* const*, const size_t*, const unsigned char**,    \
    int32_t*, int32_t*)                                                                                     \
  X(int32_t, BuildProgram, void*, uint32_t, void* const*, const char*, void*, void*)                        \
  X(int32_t, GetProgramBuildInfo, void*, void*, uint32_t, size_t, void*, size_t*)                           \
  X(int32_t, GetProgramInfo, void*, uint32_t, size_t, void*, size_t*)                                       \
  X(void*, CreateKernel, void*, const char*, int32_t*)                                                      \
  X(int32_t, GetKernelWorkGroupInfo, void*, void*, uint32_t, size_t, void*, size_t*)                        \
  X(int32_t, SetKernelArg, void*, uint32_t, size_t, const void*)                                            \
  X(int32_t, EnqueueNDRangeKernel, void*, void*, uint32_t, const size_t*, const size_t*, const size_t*,     \
    uint32_t, void* const*, void**)                                                                         \
  X(void*, EnqueueMapBuffer, void*, void*, uint32_t, uint64_t, size_t, size_t, uint32_t, void* const*,      \
    void**, int32_t*)                                                                                       \
  X(int32_t, EnqueueUnmapMemObject, void*, void*, void*, uint32_t, void* const*, void**)                    \
  X(int32_t, WaitForEvents, uint32_t, void* const*)                                                         \
  X(int32_t, GetEventProfilingInfo, void*, uint32_t, size_t, void*, size_t*)                                \
  X(int32_t, Flush, void*)                                                                                  \
  X(int32_t, Finish, void*)                                                                                 \
  X(int32_t, ReleaseEvent, void*)                                                                           \
  X(int32_t, ReleaseKernel, void*)                                                                          \
  X(int32_t, ReleaseProgram, void*)                                                                         \
  X(int32_t, ReleaseMemObject, void*)                                                                       \
  X(int32_t, ReleaseCommandQueue, void*)                                                                    \
  X(int32_t, ReleaseContext, void*)

typedef struct hone_cl {
#define HONE_CL_FIELD(result, name, ...)                             \
  result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) \
                                */
  HONE_CL_FUNCTIONS(HONE_CL_FIELD)
#undef HONE_CL_FIELD
} hone_cl;

/* Opens the library that HONE_OPENCL_LIBRARY names, or else the system's. Gives 0 if there is none. It stays
   open, as drivers keep threads of their own. */
HONE_LINKAGE int hone_cl_load(hone_cl* cl);

/* The devices of all platforms, up to `most`. Gives their number. */
HONE_LINKAGE uint32_t hone_cl_devices(const hone_cl* cl, void** devices, uint32_t most);

enum { HONE_CL_NAME_BYTES = 512 };

/* "Mali-G52 r1p0, driver 2.1 r26p0-01eac0". A later release may only add to its end: logs hold it. */
HONE_LINKAGE void hone_cl_name(const hone_cl* cl, void* device, char name[HONE_CL_NAME_BYTES]);

/* Without "CL_". Never null. */
HONE_LINKAGE const char* hone_cl_error_name(int32_t code);

#ifdef __cplusplus
}
#endif

#endif
