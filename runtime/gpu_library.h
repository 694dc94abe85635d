/* The body of a model or task list that is compiled for OpenCL. Its generated driver supplies the table and
   gives these their public names; the generated header states the contracts. */
#ifndef HONE_GPU_LIBRARY_H
#define HONE_GPU_LIBRARY_H

#include "gpu_launch.h"

/* The device holds two buffers: the constants and the arena. */
typedef struct hone_gpu_argument {
  int32_t is_constant;
  uint32_t offset_bytes;
  hone_float_form form;
} hone_gpu_argument;

/* A step of a model, or a task of a list. Its launches pack, then run. */
typedef struct hone_gpu_step {
  int32_t first_launch;
  int32_t first_run;
  int32_t end_launch;
  int32_t argument_count;
  const hone_gpu_argument* arguments;
  const hone_task_info* task; /* Of a list. */
} hone_gpu_step;

/* All that is known at compile time. `source` is the OpenCL C of every launch. An instance works on a copy
   of `launches`, so the table is never written. */
typedef struct hone_gpu_table {
  const char* source;
  double max_launch_ms;
  uint64_t constant_bytes;
  uint64_t arena_bytes;
  int32_t step_count;
  const hone_gpu_step* steps;
  const hone_launch* launches;
  /* Of a model. */
  const hone_model_info* model;
  const hone_gpu_argument* boundary; /* Its inputs, then its outputs. */
  const char* weights;
} hone_gpu_table;

typedef struct hone_gpu_library hone_gpu_library;

HONE_LINKAGE hone_status hone_gpu_create(const hone_gpu_table* table, const char* device,
                                         const char* cache_folder, hone_listener listener, void* context,
                                         hone_gpu_library** created);
HONE_LINKAGE void hone_gpu_destroy(hone_gpu_library* library);
HONE_LINKAGE double hone_gpu_device_ms(const hone_gpu_library* library);

/* For a model. Inputs are sent only if the steps include the first, and outputs are fetched only if they
   include the last. */
HONE_LINKAGE hone_status hone_gpu_run_steps(hone_gpu_library* library, const void* const* inputs,
                                            void* const* outputs, int32_t first_step, int32_t step_count);
HONE_LINKAGE hone_status hone_gpu_read_arena(hone_gpu_library* library, uint64_t offset_bytes, uint64_t bytes,
                                             void* to);

/* The same on inputs and outputs where they lie. */
HONE_LINKAGE hone_status hone_gpu_map_end(hone_gpu_library* library, int is_output, int32_t index,
                                          void** data);
HONE_LINKAGE hone_status hone_gpu_run_mapped(hone_gpu_library* library);

/* For split.c, which does its own crossings. These check no arguments. */
HONE_LINKAGE hone_status hone_gpu_queue_step(hone_gpu_library* library, int32_t number);
HONE_LINKAGE hone_status hone_gpu_wait_for_steps(hone_gpu_library* library);
HONE_LINKAGE hone_status hone_gpu_write_arena(hone_gpu_library* library, uint64_t offset_bytes,
                                              uint64_t bytes, const void* from);

/* For a task list. Packing sends a task's constants, and each run its other inputs. */
HONE_LINKAGE const hone_task_info* hone_gpu_task(const hone_gpu_table* table, int32_t index);
HONE_LINKAGE hone_status hone_gpu_pack(hone_gpu_library* library, int32_t index, const void* const* inputs);
HONE_LINKAGE hone_status hone_gpu_run_task(hone_gpu_library* library, int32_t index,
                                           const void* const* inputs, void* const* outputs);

#endif
