#include "task_list.h"

#include "copy.h"
#include "cpu.h"
#include "libc.h"

struct hone_list {
  const hone_task_table* table;
  hone_pool* pool;
  void* scratch;  /* As large as any one task needs. */
  void** buffers; /* The argument of the kernel being called. */
  void* packed[]; /* For each entry; null until it is packed. */
};

static int32_t position_of(const hone_task_table* table, int32_t index) {
  int32_t begin = 0;
  int32_t end = table->count;
  while (begin < end) {
    const int32_t middle = (begin + end) / 2;
    if (table->entries[middle].info.index == index) return middle;
    if (table->entries[middle].info.index < index) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return -1;
}

static uint64_t larger(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

const hone_task_info* hone_list_task(const hone_task_table* table, int32_t index) {
  const int32_t position = position_of(table, index);
  return position < 0 ? NULL : &table->entries[position].info;
}

hone_status hone_list_create(const hone_task_table* table, int32_t threads, hone_list** created) {
  if (created == NULL) return HONE_BAD_ARGUMENT;
  *created = NULL;
  if (threads < 0) return HONE_BAD_ARGUMENT;
  if (!hone_cpu_has(table->cpu_feature)) return HONE_UNSUPPORTED_CPU;
  if (threads == 0) threads = table->default_threads;

  hone_list* list = hone_allocate(sizeof(hone_list) + (uint64_t)table->count * sizeof(void*));
  if (list == NULL) return HONE_NO_RESOURCES;
  uint64_t scratch_bytes = 0;
  uint64_t tensor_count = 0;
  for (int32_t k = 0; k < table->count; ++k) {
    const hone_task_entry* entry = &table->entries[k];
    list->packed[k] = NULL;
    scratch_bytes =
        larger(scratch_bytes, entry->shared_scratch_bytes + (uint64_t)threads * entry->thread_scratch_bytes);
    tensor_count =
        larger(tensor_count, (uint64_t)entry->info.input_count + (uint64_t)entry->info.output_count);
  }
  list->table = table;
  list->pool = hone_pool_create(threads);
  list->scratch = hone_allocate(scratch_bytes);
  list->buffers = (void**)hone_allocate((tensor_count + 2) * sizeof(void*));
  if (list->pool == NULL || list->scratch == NULL || list->buffers == NULL) {
    hone_list_destroy(list);
    return HONE_NO_RESOURCES;
  }
  *created = list;
  return HONE_OK;
}

void hone_list_destroy(hone_list* list) {
  if (list == NULL) return;
  for (int32_t k = 0; k < list->table->count; ++k) free(list->packed[k]);
  hone_pool_destroy(list->pool);
  free(list->scratch);
  free((void*)list->buffers);
  free(list);
}

/* Puts each float tensor's copy in its place among the buffers. Packing fills those of the constants, and a
   run those of the other inputs. */
static void use_halves(const hone_task_entry* entry, void** buffers, char* copy, int is_packing) {
  const hone_task_info* info = &entry->info;
  enum { LINE_BYTES = 64 };
  for (int32_t k = 0; k < info->input_count + info->output_count; ++k) {
    const hone_tensor_info* tensor =
        k < info->input_count ? info->inputs[k] : info->outputs[k - info->input_count];
    if (tensor->dtype != HONE_FLOAT32) continue;
    if (k < info->input_count && tensor->is_constant == is_packing)
      hone_copy_in(copy, buffers[k], (size_t)tensor->bytes, entry->form);
    buffers[k] = copy;
    copy += (tensor->bytes / 2 + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
  }
}

/* Packing, which passes no outputs, needs only the constants. */
static hone_status call(hone_list* list, int32_t position, const void* const* inputs, void* const* outputs) {
  const hone_task_entry* entry = &list->table->entries[position];
  const int is_packing = outputs == NULL;
  void** next = list->buffers;
  for (int32_t k = 0; k < entry->info.input_count; ++k, ++next) {
    *next = inputs == NULL ? NULL : (void*)inputs[k];
    if (*next == NULL && (!is_packing || entry->info.inputs[k]->is_constant)) return HONE_BAD_ARGUMENT;
  }
  for (int32_t k = 0; k < entry->info.output_count; ++k, ++next) {
    *next = is_packing ? NULL : outputs[k];
    if (*next == NULL && !is_packing) return HONE_BAD_ARGUMENT;
  }
  if (is_packing && list->packed[position] == NULL)
    list->packed[position] = hone_allocate(entry->packed_bytes + entry->half_bytes);
  if (list->packed[position] == NULL) return is_packing ? HONE_NO_RESOURCES : HONE_NOT_PACKED;
  next[0] = list->packed[position];
  next[1] = list->scratch;
  if (entry->half_bytes > 0)
    use_halves(entry, list->buffers, (char*)next[0] + entry->packed_bytes, is_packing);
  (is_packing ? entry->pack : entry->run)(list->pool, list->buffers);
  for (int32_t k = 0; !is_packing && k < entry->info.output_count; ++k) {
    const void* own = list->buffers[entry->info.input_count + k];
    if (own != outputs[k]) hone_copy_rows(outputs[k], own, entry->info.outputs[k], 0, 0, entry->form);
  }
  return HONE_OK;
}

hone_status hone_list_pack(hone_list* list, int32_t index, const void* const* inputs) {
  const int32_t position = list == NULL ? -1 : position_of(list->table, index);
  return position < 0 ? HONE_BAD_ARGUMENT : call(list, position, inputs, NULL);
}

hone_status hone_list_run(hone_list* list, int32_t index, const void* const* inputs, void* const* outputs) {
  const int32_t position = list == NULL || outputs == NULL ? -1 : position_of(list->table, index);
  return position < 0 ? HONE_BAD_ARGUMENT : call(list, position, inputs, outputs);
}
