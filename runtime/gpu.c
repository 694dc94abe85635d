#include "gpu.h"

#include <stdarg.h>

#include "copy.h"
#include "libc.h"

hone_status hone_gpu_say(const hone_gpu* gpu, hone_status status, const char* format, ...) {
  char message[2048];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  if (gpu->listener != NULL) {
    gpu->listener(gpu->listener_context, status, message);
  } else {
    dprintf(HONE_STANDARD_ERROR, "hone: %s\n", message);
  }
  return status;
}

hone_status hone_gpu_check(const hone_gpu* gpu, int32_t code, const char* doing) {
  if (code == 0) return HONE_OK;
  return hone_gpu_say(gpu, HONE_OPENCL_FAILED, "%s failed on %s: CL_%s (%d)", doing, gpu->name,
                      hone_cl_error_name(code), code);
}

static hone_status choose_device(hone_gpu* gpu, const char* wanted) {
  enum { MOST_DEVICES = 32 };
  void* devices[MOST_DEVICES];
  const uint32_t count = hone_cl_load(&gpu->cl) ? hone_cl_devices(&gpu->cl, devices, MOST_DEVICES) : 0;
  if (count == 0) {
    return hone_gpu_say(
        gpu, HONE_NO_OPENCL,
        "there is no OpenCL device; install the GPU's driver, or name its library in HONE_OPENCL_LIBRARY");
  }
  /* Two passes over the devices, of which the first takes only GPUs. */
  for (uint32_t k = 0; k < 2 * count; ++k) {
    uint64_t type = 0;
    gpu->device = devices[k % count];
    gpu->cl.GetDeviceInfo(gpu->device, HONE_CL_DEVICE_TYPE, sizeof type, &type, NULL);
    hone_cl_name(&gpu->cl, gpu->device, gpu->name);
    if (((type & HONE_CL_DEVICE_TYPE_GPU) != 0 || k >= count) && strstr(gpu->name, wanted) != NULL)
      return HONE_OK;
  }
  return hone_gpu_say(gpu, HONE_NO_OPENCL, "no OpenCL device has '%s' in its name; there is '%s'%s", wanted,
                      gpu->name, count > 1 ? ", and `hone devices` lists the others" : "");
}

hone_status hone_gpu_open(hone_gpu* gpu, const char* wanted, hone_listener listener, void* context) {
  *gpu = (hone_gpu){.listener = listener, .listener_context = context};
  const hone_status status = choose_device(gpu, wanted != NULL ? wanted : "");
  if (status != HONE_OK) return status;
  int32_t code = 0;
  gpu->context = gpu->cl.CreateContext(NULL, 1, &gpu->device, NULL, NULL, &code);
  if (code == 0)
    gpu->queue = gpu->cl.CreateCommandQueue(gpu->context, gpu->device, HONE_CL_QUEUE_PROFILING_ENABLE, &code);
  /* A driver without a clock, as Mesa's is over its shim, can still build kernels. */
  if (code == HONE_CL_INVALID_QUEUE_PROPERTIES)
    gpu->queue = gpu->cl.CreateCommandQueue(gpu->context, gpu->device, 0, &code);
  return hone_gpu_check(gpu, code, "opening the device");
}

void hone_gpu_close(hone_gpu* gpu) {
  if (gpu->queue != NULL) {
    gpu->cl.Finish(gpu->queue);
    gpu->cl.ReleaseCommandQueue(gpu->queue);
  }
  while (gpu->in_flight_count > 0) gpu->cl.ReleaseEvent(gpu->in_flight[--gpu->in_flight_count]);
  if (gpu->context != NULL) gpu->cl.ReleaseContext(gpu->context);
}

/* A Mali shares the CPU's memory, and maps such a buffer without a copy. A card has its own, in which it must
 * lie. */
hone_status hone_gpu_allocate(hone_gpu* gpu, uint64_t bytes, void** memory) {
  if (bytes >= UINT32_MAX)
    return hone_gpu_say(gpu, HONE_NO_RESOURCES, "a buffer of 4 GiB or more is past Hone's limit for OpenCL");
  int32_t code = 0;
  const uint64_t flags = strstr(gpu->name, "Mali") != NULL ? HONE_CL_MEM_ALLOC_HOST_PTR : 0;
  *memory = gpu->cl.CreateBuffer(gpu->context, flags, bytes > 0 ? (size_t)bytes : 1, NULL, &code);
  return hone_gpu_check(gpu, code, "allocating memory");
}

void hone_gpu_free(hone_gpu* gpu, void* memory) {
  if (memory != NULL) gpu->cl.ReleaseMemObject(memory);
}

hone_status hone_gpu_map(hone_gpu* gpu, hone_place place, uint64_t bytes, uint64_t access, void** mapped) {
  int32_t code = 0;
  *mapped = gpu->cl.EnqueueMapBuffer(gpu->queue, place.memory, 1, access, place.offset_bytes, (size_t)bytes,
                                     0, NULL, NULL, &code);
  return hone_gpu_check(gpu, code,
                        access == HONE_CL_MAP_READ ? "reading from the device" : "writing to the device");
}

hone_status hone_gpu_unmap(hone_gpu* gpu, void* memory, void* mapped) {
  return hone_gpu_check(gpu, gpu->cl.EnqueueUnmapMemObject(gpu->queue, memory, mapped, 0, NULL, NULL),
                        "handing memory back to the device");
}

hone_status hone_gpu_write(hone_gpu* gpu, hone_place to, const void* from, uint64_t bytes,
                           hone_float_form form) {
  if (bytes == 0) return HONE_OK;
  void* mapped = NULL;
  const hone_status status =
      hone_gpu_map(gpu, to, form == HONE_AS_IS ? bytes : bytes / 2, HONE_CL_MAP_WRITE, &mapped);
  if (status != HONE_OK) return status;
  hone_copy_in(mapped, from, (size_t)bytes, form);
  return hone_gpu_unmap(gpu, to.memory, mapped);
}

hone_status hone_gpu_read(hone_gpu* gpu, hone_place from, void* to, uint64_t bytes, hone_float_form form,
                          const hone_tensor_info* gaps) {
  if (bytes == 0) return HONE_OK;
  void* mapped = NULL;
  const hone_status status =
      hone_gpu_map(gpu, from, form == HONE_AS_IS ? bytes : bytes / 2, HONE_CL_MAP_READ, &mapped);
  if (status != HONE_OK) return status;
  if (gaps != NULL) {
    hone_copy_rows(to, mapped, gaps, 0, 0, form);
  } else {
    hone_copy_out(to, mapped, 0, (size_t)bytes, form);
  }
  return hone_gpu_unmap(gpu, from.memory, mapped);
}
