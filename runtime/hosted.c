/* A model's arena where there is a heap. */
#include "libc.h"
#include "model.h"

void* hone_take_arena(uint64_t bytes) {
  return hone_allocate(bytes);
}

void hone_return_arena(void* arena) {
  free(arena);
}
