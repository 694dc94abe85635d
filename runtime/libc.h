/* All that the runtime takes from the C library. Declared here so that it builds for any target without that
   target's headers; the types fit glibc, musl and bionic. */
#ifndef HONE_LIBC_H
#define HONE_LIBC_H

#include <stddef.h>
#include <stdint.h>

typedef uintptr_t hone_thread;

/* Room for a sem_t, which takes at most 32 bytes in those libraries. */
typedef struct hone_semaphore {
  uint64_t opaque[8];
} hone_semaphore;

int posix_memalign(void** memory, size_t alignment, size_t bytes);
void free(void* memory);
int pthread_create(hone_thread* thread, const void* attributes, void* (*start)(void*), void* argument);
int pthread_join(hone_thread thread, void** result);
int sched_yield(void);
int sem_init(hone_semaphore* semaphore, int shared, unsigned value);
int sem_destroy(hone_semaphore* semaphore);
int sem_post(hone_semaphore* semaphore);
int sem_wait(hone_semaphore* semaphore);

enum { HONE_CACHE_LINE_BYTES = 64 };

/* Memory that starts on a cache line, or null. */
static inline void* hone_allocate(uint64_t bytes) {
  void* memory = NULL;
  if (bytes > SIZE_MAX / 2) return NULL;
  return posix_memalign(&memory, HONE_CACHE_LINE_BYTES, (size_t)bytes + 1) == 0 ? memory : NULL;
}

#endif
