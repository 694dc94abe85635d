#include "split.h"

#include "libc.h"

struct hone_split {
  const hone_split_table* table;
  hone_model* cpu; /* Which is the start of its arena too. */
  hone_gpu_library* gpu;
  int ran_on_gpu; /* The latest step. */
};

hone_status hone_split_create(const hone_split_table* table, int32_t threads, void* arena,
                              uint64_t arena_bytes, const char* device, const char* cache_folder,
                              hone_listener listener, void* context, hone_split** created) {
  if (created == NULL) return HONE_BAD_ARGUMENT;
  *created = NULL;
  hone_split* split = hone_allocate(sizeof *split);
  if (split == NULL) return HONE_NO_RESOURCES;
  *split = (hone_split){.table = table};
  hone_status status = hone_model_create(table->cpu, threads, arena, arena_bytes, &split->cpu);
  if (status == HONE_OK && table->gpu != NULL)
    status = hone_gpu_create(table->gpu, device, cache_folder, listener, context, &split->gpu);
  if (status == HONE_OK) {
    *created = split;
  } else {
    hone_split_destroy(split);
  }
  return status;
}

void hone_split_destroy(hone_split* split) {
  if (split == NULL) return;
  hone_gpu_destroy(split->gpu);
  hone_model_destroy(split->cpu);
  free(split);
}

static hone_status make_transfers(hone_split* split, int32_t first, int32_t end) {
  hone_status status = HONE_OK;
  for (int32_t k = first; k < end && status == HONE_OK; ++k) {
    const hone_transfer* each = &split->table->transfers[k];
    char* own = (char*)split->cpu + each->offset_bytes;
    status = each->is_to_gpu ? hone_gpu_write_arena(split->gpu, each->offset_bytes, each->bytes, own)
                             : hone_gpu_read_arena(split->gpu, each->offset_bytes, each->bytes, own);
  }
  return status;
}

static hone_status run_either_step(hone_split* split, const void* const* inputs, void* const* outputs,
                                   int32_t number) {
  const hone_split_table* table = split->table;
  const hone_split_step* step = &table->steps[number];
  if (number == 0) hone_model_bring_inputs(split->cpu, inputs);
  hone_status status = make_transfers(split, step[0].first_transfer, step[1].first_transfer);
  if (status != HONE_OK) return status;
  split->ran_on_gpu = step->gpu_step >= 0;
  if (split->ran_on_gpu) {
    status = hone_gpu_queue_step(split->gpu, step->gpu_step);
  } else {
    hone_model_run_step(split->cpu, inputs, outputs, number);
  }
  if (status != HONE_OK || number + 1 < table->cpu->info.step_count) return status;
  status = make_transfers(split, step[1].first_transfer, table->transfer_count);
  if (status == HONE_OK) hone_model_return_outputs(split->cpu, outputs);
  return status;
}

hone_status hone_split_run(hone_split* split, const void* const* inputs, void* const* outputs,
                           int32_t first_step, int32_t step_count) {
  if (split == NULL || !hone_model_can_run(split->cpu, inputs, outputs, first_step, step_count))
    return HONE_BAD_ARGUMENT;
  hone_status status = HONE_OK;
  for (int32_t number = first_step; number < first_step + step_count && status == HONE_OK; ++number)
    status = run_either_step(split, inputs, outputs, number);
  const hone_status waited = split->gpu != NULL ? hone_gpu_wait_for_steps(split->gpu) : HONE_OK;
  return status != HONE_OK ? status : waited;
}

hone_status hone_split_read_arena(hone_split* split, uint64_t offset_bytes, uint64_t bytes, void* to) {
  if (split == NULL || to == NULL) return HONE_BAD_ARGUMENT;
  if (split->ran_on_gpu) return hone_gpu_read_arena(split->gpu, offset_bytes, bytes, to);
  const uint64_t most = hone_model_arena_bytes(split->table->cpu, 1) - HONE_ARENA_ALIGNMENT;
  if (offset_bytes > most || bytes > most - offset_bytes) return HONE_BAD_ARGUMENT;
  memcpy(to, (char*)split->cpu + offset_bytes, (size_t)bytes);
  return HONE_OK;
}
