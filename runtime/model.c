#include "model.h"

#include <stddef.h>

#include "copy.h"
#include "cpu.h"
#include "libc.h"

struct hone_model {
  const hone_model_table* table;
  hone_pool* pool;
  void* taken_arena;
  const char* weights;
  _Alignas(HONE_ARENA_ALIGNMENT) void* buffers[]; /* The argument of the kernel being called. */
};

/* The most that any step needs, and room to align an arena that starts anywhere. Scratch for threads lies
   last, so no planned offset depends on their number. */
uint64_t hone_model_arena_bytes(const hone_model_table* table, int32_t threads) {
  const uint64_t count = (uint64_t)(threads > 0 ? threads : table->info.default_threads);
  uint64_t most = table->crossing_bytes;
  for (int32_t k = 0; k < table->info.step_count; ++k) {
    const uint64_t bytes = table->steps[k].arena_bytes + count * table->steps[k].thread_scratch_bytes;
    most = bytes > most ? bytes : most;
  }
  return most + HONE_ARENA_ALIGNMENT;
}

hone_status hone_model_create(const hone_model_table* table, int32_t threads, void* arena,
                              uint64_t arena_bytes, hone_model** created) {
  if (created == NULL) return HONE_BAD_ARGUMENT;
  *created = NULL;
  const uint64_t needed_bytes = hone_model_arena_bytes(table, threads);
  if (threads < 0 || (arena != NULL && arena_bytes < needed_bytes)) return HONE_BAD_ARGUMENT;
  if (!hone_cpu_has(table->cpu_feature)) return HONE_UNSUPPORTED_CPU;

  /* The memory holds the copied weights if there are any, padding up to a cache line, and then the arena,
     which starts with the instance. With weights it takes at least a huge page, from which size on
     hone_allocate() asks for those. */
  const uint64_t copied_bytes = arena != NULL ? 0 : table->copied_weight_bytes;
  uint64_t taken_bytes = copied_bytes + needed_bytes;
  if (copied_bytes > 0 && taken_bytes < HONE_HUGE_PAGE_BYTES) taken_bytes = HONE_HUGE_PAGE_BYTES;
  char* start = arena != NULL ? arena : hone_take_arena(taken_bytes);
  if (start == NULL) return HONE_NO_RESOURCES;
  /* Not memcpy: freestanding libraries are built from this file too. */
  for (uint64_t k = 0; k < copied_bytes; ++k) start[k] = table->weights[k];
  char* rest = start + copied_bytes;
  hone_model* model = (void*)(rest + -(uintptr_t)rest % HONE_ARENA_ALIGNMENT);
  model->table = table;
  model->weights = copied_bytes > 0 ? start : table->weights;
  model->taken_arena = arena != NULL ? NULL : start;
  model->pool = hone_pool_create(threads > 0 ? threads : table->info.default_threads);
  if (model->pool == NULL) {
    hone_model_destroy(model);
    return HONE_NO_RESOURCES;
  }
  *created = model;
  return HONE_OK;
}

void hone_model_destroy(hone_model* model) {
  if (model == NULL) return;
  hone_pool_destroy(model->pool);
  if (model->taken_arena != NULL) hone_return_arena(model->taken_arena);
}

/* A tensor without elements needs none. */
static int has_all_pointers(const void* const* pointers, const hone_tensor_info* const* tensors,
                            int32_t count) {
  for (int32_t k = 0; k < count; ++k) {
    if (pointers == NULL || (pointers[k] == NULL && tensors[k]->bytes > 0)) return 0;
  }
  return 1;
}

static char* base_of(hone_model* model, const void* const* inputs, void* const* outputs, int32_t base) {
  const hone_model_info* info = &model->table->info;
  const int32_t output = base - info->input_count;
  if (output < 0) return (char*)inputs[base];
  if (output < info->output_count) return outputs[output];
  return output == info->output_count ? (char*)model->weights : (char*)model;
}

int hone_model_can_run(const hone_model* model, const void* const* inputs, void* const* outputs,
                       int32_t first_step, int32_t step_count) {
  if (model == NULL) return 0;
  const hone_model_info* info = &model->table->info;
  return first_step >= 0 && step_count >= 0 && step_count <= info->step_count - first_step &&
         has_all_pointers(inputs, info->inputs, info->input_count) &&
         has_all_pointers((const void* const*)outputs, info->outputs, info->output_count);
}

void hone_model_bring_inputs(hone_model* model, const void* const* inputs) {
  const hone_model_info* info = &model->table->info;
  const hone_crossing* crossings = model->table->crossings;
  for (int32_t k = 0; crossings != NULL && k < info->input_count; ++k)
    hone_copy_in((char*)model + crossings[k].offset_bytes, inputs[k], (size_t)info->inputs[k]->bytes,
                 crossings[k].form);
}

void hone_model_run_step(hone_model* model, const void* const* inputs, void* const* outputs, int32_t number) {
  const hone_model_step* step = &model->table->steps[number];
  for (int32_t k = 0; k < step->argument_count; ++k)
    model->buffers[k] =
        base_of(model, inputs, outputs, step->arguments[k].base) + step->arguments[k].offset_bytes;
  step->run(model->pool, model->buffers);
}

void hone_model_return_outputs(hone_model* model, void* const* outputs) {
  const hone_model_info* info = &model->table->info;
  for (int32_t k = 0; model->table->crossings != NULL && k < info->output_count; ++k) {
    const hone_crossing* own = &model->table->crossings[info->input_count + k];
    hone_copy_out(outputs[k], (char*)model + own->offset_bytes, 0, (size_t)info->outputs[k]->bytes,
                  own->form);
  }
}

hone_status hone_model_run(hone_model* model, const void* const* inputs, void* const* outputs,
                           int32_t first_step, int32_t step_count) {
  if (!hone_model_can_run(model, inputs, outputs, first_step, step_count)) return HONE_BAD_ARGUMENT;
  for (int32_t number = first_step; number < first_step + step_count; ++number) {
    if (number == 0) hone_model_bring_inputs(model, inputs);
    hone_model_run_step(model, inputs, outputs, number);
    if (number + 1 == model->table->info.step_count) hone_model_return_outputs(model, outputs);
  }
  return HONE_OK;
}
