#include "opencl_api.h"

#include "libc.h"

#if UINTPTR_MAX > UINT32_MAX
#define VENDORS(root, file) root "/vendor/lib64/" file
#else
#define VENDORS(root, file) root "/vendor/lib/" file
#endif

static int load_from(hone_cl* cl, const char* file) {
  void* library = dlopen(file, HONE_RTLD_LAZY);
  if (library == NULL) return 0;
  /* A Pixel's library has to be turned on, and hands out the functions itself. */
  void (*enable)(void) = NULL;
  void* (*look_up)(const char*) = NULL;
  *(void**)&enable = dlsym(library, "enableOpenCL");
  *(void**)&look_up = dlsym(library, "loadOpenCLPointer");
  if (enable != NULL) enable();
  int is_whole = 1;
#define FIND(result, name, ...)                                                            \
  *(void**)&cl->name = look_up != NULL ? look_up("cl" #name) : dlsym(library, "cl" #name); \
  is_whole &= cl->name != NULL;
  HONE_CL_FUNCTIONS(FIND)
#undef FIND
  return is_whole;
}

int hone_cl_load(hone_cl* cl) {
  /* Android keeps the library among the vendor's, where a Mali's may be its graphics driver. */
  static const char* const files[] = {"libOpenCL.so.1",
                                      "libOpenCL.so",
                                      "libOpenCL-pixel.so",
                                      "libmali.so",
                                      "libmali.so.1",
                                      "libGLES_mali.so",
                                      VENDORS("", "libOpenCL.so"),
                                      VENDORS("", "libOpenCL-pixel.so"),
                                      VENDORS("", "egl/libGLES_mali.so"),
                                      VENDORS("/system", "libOpenCL.so"),
                                      VENDORS("/system", "egl/libGLES_mali.so")};
  const char* chosen = getenv("HONE_OPENCL_LIBRARY");
  if (chosen != NULL && chosen[0] != 0) return load_from(cl, chosen);
  for (size_t k = 0; k < sizeof files / sizeof files[0]; ++k) {
    void* device = NULL;
    if (load_from(cl, files[k]) && hone_cl_devices(cl, &device, 1) > 0) return 1;
  }
  return 0;
}

uint32_t hone_cl_devices(const hone_cl* cl, void** devices, uint32_t most) {
  enum { MOST_PLATFORMS = 16 };
  void* platforms[MOST_PLATFORMS];
  uint32_t platform_count = 0;
  if (cl->GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != 0) return 0;
  uint32_t count = 0;
  for (uint32_t k = 0; k < platform_count && k < MOST_PLATFORMS && count < most; ++k) {
    uint32_t found = 0;
    if (cl->GetDeviceIDs(platforms[k], UINT32_MAX, most - count, devices + count, &found) == 0)
      count += found;
  }
  return count < most ? count : most;
}

void hone_cl_name(const hone_cl* cl, void* device, char name[HONE_CL_NAME_BYTES]) {
  char model[HONE_CL_NAME_BYTES / 2] = "";
  char driver[HONE_CL_NAME_BYTES / 4] = "";
  cl->GetDeviceInfo(device, HONE_CL_DEVICE_NAME, sizeof model - 1, model, NULL);
  cl->GetDeviceInfo(device, HONE_CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL);
  /* Arm's driver gives only OpenCL's version as its own. Its release is in the device's version, as in
     "OpenCL 3.0 v1.g13p0-01eac0.9113fb3d". */
  char version[HONE_CL_NAME_BYTES / 4] = "";
  cl->GetDeviceInfo(device, HONE_CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
  const char* start = strstr(version, " v1.");
  const char* release = start != NULL ? start + strlen(" v1.") : "";
  int length = 0;
  while (release[length] != 0 && release[length] != '.') ++length;
  snprintf(name, HONE_CL_NAME_BYTES, "%s, driver %s%s%.*s", model, driver, length > 0 ? " " : "", length,
           release);
}

const char* hone_cl_error_name(int32_t code) {
  enum { FIRST_INVALID = -30, NO_PLATFORM = -1001 };
  static const char* const failures[] = {"SUCCESS",
                                         "DEVICE_NOT_FOUND",
                                         "DEVICE_NOT_AVAILABLE",
                                         "COMPILER_NOT_AVAILABLE",
                                         "MEM_OBJECT_ALLOCATION_FAILURE",
                                         "OUT_OF_RESOURCES",
                                         "OUT_OF_HOST_MEMORY",
                                         "PROFILING_INFO_NOT_AVAILABLE",
                                         "MEM_COPY_OVERLAP",
                                         "IMAGE_FORMAT_MISMATCH",
                                         "IMAGE_FORMAT_NOT_SUPPORTED",
                                         "BUILD_PROGRAM_FAILURE",
                                         "MAP_FAILURE",
                                         "MISALIGNED_SUB_BUFFER_OFFSET",
                                         "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
                                         "COMPILE_PROGRAM_FAILURE",
                                         "LINKER_NOT_AVAILABLE",
                                         "LINK_PROGRAM_FAILURE",
                                         "DEVICE_PARTITION_FAILED",
                                         "KERNEL_ARG_INFO_NOT_AVAILABLE"};
  static const char* const invalid[] = {"INVALID_VALUE",
                                        "INVALID_DEVICE_TYPE",
                                        "INVALID_PLATFORM",
                                        "INVALID_DEVICE",
                                        "INVALID_CONTEXT",
                                        "INVALID_QUEUE_PROPERTIES",
                                        "INVALID_COMMAND_QUEUE",
                                        "INVALID_HOST_PTR",
                                        "INVALID_MEM_OBJECT",
                                        "INVALID_IMAGE_FORMAT_DESCRIPTOR",
                                        "INVALID_IMAGE_SIZE",
                                        "INVALID_SAMPLER",
                                        "INVALID_BINARY",
                                        "INVALID_BUILD_OPTIONS",
                                        "INVALID_PROGRAM",
                                        "INVALID_PROGRAM_EXECUTABLE",
                                        "INVALID_KERNEL_NAME",
                                        "INVALID_KERNEL_DEFINITION",
                                        "INVALID_KERNEL",
                                        "INVALID_ARG_INDEX",
                                        "INVALID_ARG_VALUE",
                                        "INVALID_ARG_SIZE",
                                        "INVALID_KERNEL_ARGS",
                                        "INVALID_WORK_DIMENSION",
                                        "INVALID_WORK_GROUP_SIZE",
                                        "INVALID_WORK_ITEM_SIZE",
                                        "INVALID_GLOBAL_OFFSET",
                                        "INVALID_EVENT_WAIT_LIST",
                                        "INVALID_EVENT",
                                        "INVALID_OPERATION",
                                        "INVALID_GL_OBJECT",
                                        "INVALID_BUFFER_SIZE",
                                        "INVALID_MIP_LEVEL",
                                        "INVALID_GLOBAL_WORK_SIZE",
                                        "INVALID_PROPERTY",
                                        "INVALID_IMAGE_DESCRIPTOR",
                                        "INVALID_COMPILER_OPTIONS",
                                        "INVALID_LINKER_OPTIONS",
                                        "INVALID_DEVICE_PARTITION_COUNT",
                                        "INVALID_PIPE_SIZE",
                                        "INVALID_DEVICE_QUEUE",
                                        "INVALID_SPEC_ID",
                                        "MAX_SIZE_RESTRICTION_EXCEEDED"};
  if (-(uint32_t)code < sizeof failures / sizeof failures[0]) return failures[-code];
  if ((uint32_t)FIRST_INVALID - (uint32_t)code < sizeof invalid / sizeof invalid[0])
    return invalid[FIRST_INVALID - code];
  return code == NO_PLATFORM ? "PLATFORM_NOT_FOUND_KHR" : "VENDOR_ERROR";
}
