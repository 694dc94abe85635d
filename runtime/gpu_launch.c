#include "gpu_launch.h"

static int largest_of(const size_t sizes[3]) {
  const int first = sizes[1] > sizes[0];
  return sizes[2] > sizes[first] ? 2 : first;
}

static size_t items_in_group(const hone_launch* launch) {
  return launch->group[0] * launch->group[1] * launch->group[2];
}

static size_t whole_groups(size_t items, size_t group) {
  return group == 0 ? items : (items + group - 1) / group * group;
}

/* Clamps each dimension, then halves the largest until the group fits: with room for 64 items, 32 x 8 x 1
   becomes 8 x 8 x 1. */
static void shrink_group(hone_gpu* gpu, hone_launch* launch, size_t most_items, const size_t most_along[3]) {
  const size_t wanted = items_in_group(launch);
  for (int dim = 0; dim < 3; ++dim) {
    if (launch->group[dim] > most_along[dim]) launch->group[dim] = most_along[dim];
  }
  while (items_in_group(launch) > most_items && items_in_group(launch) > 1)
    launch->group[largest_of(launch->group)] /= 2;
  if (items_in_group(launch) == wanted) return;
  hone_gpu_say(gpu, HONE_OK, "%s does not take a work group of %zu items for %s; it runs with %zu", gpu->name,
               wanted, launch->name, items_in_group(launch));
}

static int32_t bind_image(hone_gpu* gpu, hone_launch* launch, hone_place place, uint32_t argument) {
  hone_image* image = &launch->image;
  const uint32_t format[2] = {HONE_CL_RGBA, image->channel_type};
  int32_t code = 0;
  image->source = (hone_place){place.memory, place.offset_bytes + image->offset_bytes};
  image->memory = gpu->cl.CreateImage2D(gpu->context, HONE_CL_MEM_READ_ONLY, format, image->size[0],
                                        image->size[1], 0, NULL, &code);
  return code != 0
             ? code
             : gpu->cl.SetKernelArg(launch->kernel, argument, sizeof(void*), (const void*)&image->memory);
}

hone_status hone_launch_bind(hone_gpu* gpu, hone_launch* launch, const hone_place* places, int32_t count) {
  enum { MOST_DIMENSIONS = 16 };
  size_t most_items = 0;
  size_t most_along[MOST_DIMENSIONS] = {0};
  int32_t code = gpu->cl.GetKernelWorkGroupInfo(launch->kernel, gpu->device, HONE_CL_KERNEL_WORK_GROUP_SIZE,
                                                sizeof most_items, &most_items, NULL);
  if (code == 0)
    code = gpu->cl.GetDeviceInfo(gpu->device, HONE_CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof most_along,
                                 most_along, NULL);
  for (int32_t k = 0; k < count && code == 0; ++k) {
    code = gpu->cl.SetKernelArg(launch->kernel, (uint32_t)k, sizeof(void*), (const void*)&places[k].memory);
    if (code == 0)
      code = gpu->cl.SetKernelArg(launch->kernel, (uint32_t)(count + k), sizeof(uint32_t),
                                  &places[k].offset_bytes);
  }
  if (code == 0 && launch->image.channel_type != 0)
    code =
        bind_image(gpu, launch,
                   places[launch->image.data_place > 0 ? launch->image.data_place - 1 : (uint32_t)count - 2],
                   2 * (uint32_t)count);
  if (code == 0) shrink_group(gpu, launch, most_items, most_along);
  return hone_gpu_check(gpu, code, "setting up a kernel");
}

/* Retires the first `count` events, and adds their times to busy_ms. */
static hone_status wait_for_oldest(hone_gpu* gpu, int32_t count) {
  int32_t code = count > 0 ? gpu->cl.WaitForEvents((uint32_t)count, gpu->in_flight) : 0;
  for (int32_t k = 0; k < count; ++k) {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    if (code == 0)
      code = gpu->cl.GetEventProfilingInfo(gpu->in_flight[k], HONE_CL_PROFILING_COMMAND_START,
                                           sizeof start_ns, &start_ns, NULL);
    if (code == 0)
      code = gpu->cl.GetEventProfilingInfo(gpu->in_flight[k], HONE_CL_PROFILING_COMMAND_END, sizeof end_ns,
                                           &end_ns, NULL);
    gpu->busy_ms += 1e-6 * (double)(int64_t)(end_ns - start_ns);
    gpu->cl.ReleaseEvent(gpu->in_flight[k]);
  }
  gpu->in_flight_count -= count;
  for (int32_t k = 0; k < gpu->in_flight_count; ++k) gpu->in_flight[k] = gpu->in_flight[count + k];
  return hone_gpu_check(gpu, code, "running a kernel");
}

hone_status hone_gpu_wait(hone_gpu* gpu) {
  return wait_for_oldest(gpu, gpu->in_flight_count);
}

/* Only half of the launches are waited for, so that the device has work meanwhile. */
static hone_status make_room(hone_gpu* gpu) {
  return wait_for_oldest(gpu, gpu->in_flight_count == HONE_MOST_IN_FLIGHT ? HONE_MOST_IN_FLIGHT / 2 : 0);
}

/* The copy of data counts towards busy_ms. */
static hone_status fill_image(hone_gpu* gpu, hone_image* image) {
  if (image->memory == NULL || image->is_filled) return HONE_OK;
  const hone_status status = make_room(gpu);
  if (status != HONE_OK) return status;
  const size_t origin[3] = {0};
  const size_t region[3] = {image->size[0], image->size[1], 1};
  const int is_data = image->data_place > 0;
  const int32_t code = gpu->cl.EnqueueCopyBufferToImage(
      gpu->queue, image->source.memory, image->memory, image->source.offset_bytes, origin, region, 0, NULL,
      is_data ? &gpu->in_flight[gpu->in_flight_count] : NULL);
  gpu->in_flight_count += code == 0 && is_data;
  image->is_filled = code == 0 && !is_data;
  return hone_gpu_check(gpu, code, "filling an image");
}

/* Queues `count` items from `first` on along the longest dimension, or as many as are left. */
static hone_status enqueue(hone_gpu* gpu, hone_launch* launch, size_t first, size_t count) {
  const hone_status status = make_room(gpu);
  if (status != HONE_OK) return status;
  const int cut = largest_of(launch->items);
  size_t offset[3] = {0};
  size_t sizes[3] = {launch->items[0], launch->items[1], launch->items[2]};
  offset[cut] = first;
  sizes[cut] = count < sizes[cut] - first ? count : sizes[cut] - first;
  /* OpenCL 1.1 takes only whole groups. The items that this adds do nothing, or do what the next slice
     does again. */
  for (int dim = 0; dim < 3; ++dim) sizes[dim] = whole_groups(sizes[dim], launch->group[dim]);
  const size_t group_items = items_in_group(launch);
  const int32_t code = gpu->cl.EnqueueNDRangeKernel(gpu->queue, launch->kernel, 3, offset, sizes,
                                                    group_items > 0 ? launch->group : NULL, 0, NULL,
                                                    &gpu->in_flight[gpu->in_flight_count]);
  /* Some drivers refuse only now what they said that the kernel allows. */
  if (group_items > 1 && (code == HONE_CL_INVALID_WORK_GROUP_SIZE || code == HONE_CL_INVALID_WORK_ITEM_SIZE ||
                          code == HONE_CL_OUT_OF_RESOURCES)) {
    shrink_group(gpu, launch, group_items / 2, launch->group);
    return enqueue(gpu, launch, first, count);
  }
  gpu->in_flight_count += code == 0;
  return hone_gpu_check(gpu, code, "launching a kernel");
}

/* A slice is a range of the longest dimension, launched with a global offset. It grows from a single layer
   of groups until it takes a quarter of the limit or covers all items. It doubles, or grows eightfold
   while it takes under 1/32 of the limit; so if time is proportional to size, no step takes it past half
   the limit. These trials do not count towards busy_ms. */
static hone_status find_slice(hone_gpu* gpu, hone_launch* launch) {
  const int cut = largest_of(launch->items);
  const size_t thinnest = launch->group[cut] > 0 ? launch->group[cut] : 1;
  hone_status status = hone_gpu_wait(gpu);
  const double busy_ms = gpu->busy_ms;
  for (size_t slice = thinnest; status == HONE_OK && launch->slice == 0;) {
    status = enqueue(gpu, launch, 0, slice);
    if (status == HONE_OK) status = hone_gpu_wait(gpu);
    const double ms = gpu->busy_ms - busy_ms;
    gpu->busy_ms = busy_ms;
    if (ms > gpu->max_launch_ms && slice == thinnest) {
      hone_gpu_say(gpu, HONE_OK, "the least launch of %s takes %.3g ms, past the limit of %g ms",
                   launch->name, ms, gpu->max_launch_ms);
    }
    if (status == HONE_OK && (slice >= launch->items[cut] || ms > gpu->max_launch_ms / 4))
      launch->slice = slice;
    slice *= ms < gpu->max_launch_ms / 32 ? 8 : 2;
  }
  return status;
}

hone_status hone_launch_run(hone_gpu* gpu, hone_launch* launch) {
  const size_t items = launch->items[largest_of(launch->items)];
  hone_status status = fill_image(gpu, &launch->image);
  if (status != HONE_OK) return status;
  if (gpu->max_launch_ms <= 0) return enqueue(gpu, launch, 0, items);
  if (launch->slice == 0) status = find_slice(gpu, launch);
  for (size_t first = 0; first < items && status == HONE_OK; first += launch->slice) {
    status = enqueue(gpu, launch, first, launch->slice);
    /* What is flushed together may count as one job. */
    if (status == HONE_OK && launch->slice < items)
      status = hone_gpu_check(gpu, gpu->cl.Flush(gpu->queue), "launching a kernel");
  }
  return status;
}
