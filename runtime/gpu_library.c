#include "gpu_library.h"

#include "gpu_program.h"
#include "libc.h"

struct hone_gpu_library {
  const hone_gpu_table* table;
  hone_gpu gpu;
  void* constants;
  void* arena;
  char* is_packed; /* For each step. */
  void** mapped;   /* For each of a model's inputs and outputs; null unless the caller has it. */
  hone_launch launches[];
};

static int32_t launch_count(const hone_gpu_table* table) {
  return table->steps[table->step_count - 1].end_launch;
}

static hone_place place_of(const hone_gpu_library* library, hone_gpu_argument argument) {
  return (hone_place){argument.is_constant ? library->constants : library->arena, argument.offset_bytes};
}

static hone_status bind_step(hone_gpu_library* library, const hone_gpu_step* step) {
  hone_place* places = hone_allocate((uint64_t)step->argument_count * sizeof(hone_place));
  hone_status status = places != NULL ? HONE_OK : HONE_NO_RESOURCES;
  for (int32_t k = 0; k < step->argument_count && status == HONE_OK; ++k)
    places[k] = place_of(library, step->arguments[k]);
  for (int32_t k = step->first_launch; k < step->end_launch && status == HONE_OK; ++k)
    status = hone_launch_bind(&library->gpu, &library->launches[k], places, step->argument_count);
  free(places);
  return status;
}

static int32_t end_count(const hone_gpu_table* table) {
  return table->model != NULL ? table->model->input_count + table->model->output_count : 0;
}

/* Of a model's inputs and outputs, those from `first` on. */
static hone_status unmap_ends(hone_gpu_library* library, int32_t first) {
  hone_status status = HONE_OK;
  for (int32_t k = first; k < end_count(library->table) && status == HONE_OK; ++k) {
    if (library->mapped[k] != NULL)
      status = hone_gpu_unmap(&library->gpu, library->arena, library->mapped[k]);
    library->mapped[k] = NULL;
  }
  return status;
}

hone_status hone_gpu_create(const hone_gpu_table* table, const char* device, const char* cache_folder,
                            hone_listener listener, void* context, hone_gpu_library** created) {
  if (created == NULL) return HONE_BAD_ARGUMENT;
  *created = NULL;
  const int32_t count = launch_count(table);
  const int32_t ends = end_count(table);
  hone_gpu_library* library = hone_allocate(sizeof *library + (uint64_t)count * sizeof(hone_launch) +
                                            (uint64_t)ends * sizeof(void*) + (uint64_t)table->step_count);
  if (library == NULL) return HONE_NO_RESOURCES;
  void** mapped = (void**)(library->launches + count);
  *library = (hone_gpu_library){.table = table, .is_packed = (char*)(mapped + ends), .mapped = mapped};
  for (int32_t k = 0; k < ends; ++k) mapped[k] = NULL;
  memcpy(library->launches, table->launches, (size_t)count * sizeof(hone_launch));
  for (int32_t k = 0; k < table->step_count; ++k) library->is_packed[k] = 0;

  hone_gpu* gpu = &library->gpu;
  hone_status status = hone_gpu_open(gpu, device, listener, context);
  gpu->max_launch_ms = table->max_launch_ms;
  if (status == HONE_OK) status = hone_gpu_allocate(gpu, table->constant_bytes, &library->constants);
  if (status == HONE_OK) status = hone_gpu_allocate(gpu, table->arena_bytes, &library->arena);
  if (status == HONE_OK && table->weights != NULL)
    status = hone_gpu_write(gpu, (hone_place){library->constants, 0}, table->weights, table->constant_bytes,
                            HONE_AS_IS);
  if (status == HONE_OK) status = hone_gpu_load(gpu, table->source, cache_folder, library->launches, count);
  for (int32_t k = 0; k < table->step_count && status == HONE_OK; ++k)
    status = bind_step(library, &table->steps[k]);
  if (status == HONE_OK) {
    *created = library;
  } else {
    hone_gpu_destroy(library);
  }
  return status;
}

void hone_gpu_destroy(hone_gpu_library* library) {
  if (library == NULL) return;
  unmap_ends(library, 0);
  hone_gpu_unload(&library->gpu, library->launches, launch_count(library->table));
  hone_gpu_free(&library->gpu, library->constants);
  hone_gpu_free(&library->gpu, library->arena);
  hone_gpu_close(&library->gpu);
  free(library);
}

double hone_gpu_device_ms(const hone_gpu_library* library) {
  return library != NULL ? library->gpu.busy_ms : 0;
}

/* Writes those of the inputs that are constants, or else those that are not. */
static hone_status write_inputs(hone_gpu_library* library, const hone_tensor_info* const* tensors,
                                const hone_gpu_argument* arguments, int32_t count, const void* const* inputs,
                                int constants) {
  hone_status status = HONE_OK;
  for (int32_t k = 0; k < count && status == HONE_OK; ++k) {
    if (arguments[k].is_constant != constants || tensors[k]->bytes == 0) continue;
    if (inputs == NULL || inputs[k] == NULL) return HONE_BAD_ARGUMENT;
    status = hone_gpu_write(&library->gpu, place_of(library, arguments[k]), inputs[k],
                            (uint64_t)tensors[k]->bytes, arguments[k].form);
  }
  return status;
}

static hone_status read_outputs(hone_gpu_library* library, const hone_tensor_info* const* tensors,
                                const hone_gpu_argument* arguments, int32_t count, void* const* outputs) {
  hone_status status = HONE_OK;
  for (int32_t k = 0; k < count && status == HONE_OK; ++k) {
    if (outputs == NULL || outputs[k] == NULL) return HONE_BAD_ARGUMENT;
    status = hone_gpu_read(&library->gpu, place_of(library, arguments[k]), outputs[k],
                           (uint64_t)tensors[k]->bytes, arguments[k].form, tensors[k]);
  }
  return status;
}

static hone_status run_launches(hone_gpu_library* library, int32_t first, int32_t end) {
  hone_status status = HONE_OK;
  library->gpu.busy_ms = 0;
  for (int32_t k = first; k < end && status == HONE_OK; ++k)
    status = hone_launch_run(&library->gpu, &library->launches[k]);
  const hone_status waited = hone_gpu_wait(&library->gpu);
  return status != HONE_OK ? status : waited;
}

hone_status hone_gpu_run_steps(hone_gpu_library* library, const void* const* inputs, void* const* outputs,
                               int32_t first_step, int32_t step_count) {
  if (library == NULL || first_step < 0 || step_count < 0 ||
      step_count > library->table->step_count - first_step)
    return HONE_BAD_ARGUMENT;
  if (step_count == 0) return HONE_OK;
  const hone_gpu_table* table = library->table;
  const hone_model_info* model = table->model;
  const int32_t end_step = first_step + step_count;
  hone_status status = unmap_ends(library, 0);
  if (status == HONE_OK && first_step == 0)
    status = write_inputs(library, model->inputs, table->boundary, model->input_count, inputs, 0);
  if (status == HONE_OK)
    status =
        run_launches(library, table->steps[first_step].first_launch, table->steps[end_step - 1].end_launch);
  if (status != HONE_OK || end_step < table->step_count) return status;
  return read_outputs(library, model->outputs, table->boundary + model->input_count, model->output_count,
                      outputs);
}

/* An output may lie where an input does, so mapping an input ends the mappings of all outputs. */
hone_status hone_gpu_map_end(hone_gpu_library* library, int is_output, int32_t index, void** data) {
  if (library == NULL || data == NULL) return HONE_BAD_ARGUMENT;
  const hone_model_info* model = library->table->model;
  if (index < 0 || index >= (is_output ? model->output_count : model->input_count)) return HONE_BAD_ARGUMENT;
  const int32_t position = is_output ? model->input_count + index : index;
  const hone_gpu_argument argument = library->table->boundary[position];
  const int64_t bytes =
      (is_output ? model->outputs : model->inputs)[index]->bytes / (argument.form == HONE_AS_IS ? 1 : 2);
  hone_status status = is_output ? HONE_OK : unmap_ends(library, model->input_count);
  if (status == HONE_OK && library->mapped[position] == NULL && bytes > 0)
    status = hone_gpu_map(&library->gpu, place_of(library, argument), (uint64_t)bytes,
                          is_output ? HONE_CL_MAP_READ : HONE_CL_MAP_WRITE, &library->mapped[position]);
  *data = library->mapped[position];
  return status;
}

hone_status hone_gpu_run_mapped(hone_gpu_library* library) {
  if (library == NULL) return HONE_BAD_ARGUMENT;
  const hone_model_info* model = library->table->model;
  for (int32_t k = 0; k < model->input_count; ++k) {
    if (library->mapped[k] == NULL && model->inputs[k]->bytes > 0) return HONE_BAD_ARGUMENT;
  }
  const hone_status status = unmap_ends(library, 0);
  return status != HONE_OK ? status : run_launches(library, 0, launch_count(library->table));
}

hone_status hone_gpu_queue_step(hone_gpu_library* library, int32_t number) {
  const hone_gpu_step* step = &library->table->steps[number];
  hone_status status = HONE_OK;
  for (int32_t k = step->first_run; k < step->end_launch && status == HONE_OK; ++k)
    status = hone_launch_run(&library->gpu, &library->launches[k]);
  return status;
}

hone_status hone_gpu_wait_for_steps(hone_gpu_library* library) {
  return hone_gpu_wait(&library->gpu);
}

hone_status hone_gpu_write_arena(hone_gpu_library* library, uint64_t offset_bytes, uint64_t bytes,
                                 const void* from) {
  return hone_gpu_write(&library->gpu, (hone_place){library->arena, (uint32_t)offset_bytes}, from, bytes,
                        HONE_AS_IS);
}

hone_status hone_gpu_read_arena(hone_gpu_library* library, uint64_t offset_bytes, uint64_t bytes, void* to) {
  if (library == NULL || to == NULL || offset_bytes > library->table->arena_bytes ||
      bytes > library->table->arena_bytes - offset_bytes)
    return HONE_BAD_ARGUMENT;
  return hone_gpu_read(&library->gpu, (hone_place){library->arena, (uint32_t)offset_bytes}, to, bytes,
                       HONE_AS_IS, NULL);
}

static const hone_gpu_step* step_of(const hone_gpu_table* table, int32_t index) {
  for (int32_t k = 0; k < table->step_count; ++k) {
    if (table->steps[k].task->index == index) return &table->steps[k];
  }
  return NULL;
}

const hone_task_info* hone_gpu_task(const hone_gpu_table* table, int32_t index) {
  const hone_gpu_step* step = step_of(table, index);
  return step != NULL ? step->task : NULL;
}

hone_status hone_gpu_pack(hone_gpu_library* library, int32_t index, const void* const* inputs) {
  const hone_gpu_step* step = library != NULL ? step_of(library->table, index) : NULL;
  if (step == NULL) return HONE_BAD_ARGUMENT;
  hone_status status =
      write_inputs(library, step->task->inputs, step->arguments, step->task->input_count, inputs, 1);
  if (status == HONE_OK) status = run_launches(library, step->first_launch, step->first_run);
  for (int32_t k = step->first_run; k < step->end_launch; ++k) library->launches[k].image.is_filled = 0;
  library->is_packed[step - library->table->steps] = (char)(status == HONE_OK);
  return status;
}

hone_status hone_gpu_run_task(hone_gpu_library* library, int32_t index, const void* const* inputs,
                              void* const* outputs) {
  const hone_gpu_step* step = library != NULL ? step_of(library->table, index) : NULL;
  if (step == NULL) return HONE_BAD_ARGUMENT;
  if (!library->is_packed[step - library->table->steps]) return HONE_NOT_PACKED;
  const hone_task_info* task = step->task;
  hone_status status = write_inputs(library, task->inputs, step->arguments, task->input_count, inputs, 0);
  if (status == HONE_OK) status = run_launches(library, step->first_run, step->end_launch);
  if (status != HONE_OK) return status;
  return read_outputs(library, task->outputs, step->arguments + task->input_count, task->output_count,
                      outputs);
}
