/* A model's arena and its file of weights, where there is an operating system. */
#include "libc.h"
#include "model.h"

void* hone_take_arena(uint64_t bytes) {
  return hone_allocate(bytes);
}

void hone_return_arena(void* arena) {
  free(arena);
}

static int ends_in(const char* weights, size_t bytes, const char* text) {
  const size_t length = strlen(text);
  for (size_t k = 0; k < length; ++k) {
    if (weights[bytes - length + k] != text[k]) return 0;
  }
  return 1;
}

const char* hone_map_weights(const hone_model_table* table, const char* file) {
  hone_file* opened = file != NULL ? fopen(file, "rb") : NULL;
  if (opened == NULL) return NULL;
  const size_t bytes = (size_t)table->file_bytes;
  const int has_size = fseek(opened, 0, HONE_SEEK_END) == 0 && (uint64_t)ftell(opened) == table->file_bytes;
  char* weights =
      has_size ? mmap(NULL, bytes, HONE_PROT_READ, HONE_MAP_SHARED, fileno(opened), 0, 0, 0) : NULL;
  fclose(opened);
  if (weights == NULL || (intptr_t)weights == -1) return NULL;
  if (ends_in(weights, bytes, table->fingerprint)) return weights;
  munmap(weights, bytes);
  return NULL;
}

void hone_unmap_weights(const hone_model_table* table, const char* weights) {
  munmap((char*)weights, (size_t)table->file_bytes);
}
