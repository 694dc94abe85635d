/* The body of a compiled model. Its generated driver supplies the table and gives these their public names.
 */
#ifndef HONE_MODEL_H
#define HONE_MODEL_H

#include "abi.h"
#include "half.h"
#include "pool.h"

enum { HONE_ARENA_ALIGNMENT = 64 };

/* `base` counts the model's inputs, its outputs, then the weights and the arena. */
typedef struct hone_argument {
  int32_t base;
  uint64_t offset_bytes;
} hone_argument;

/* One call of a kernel. Its arguments are in the order that hone_kernel takes. */
typedef struct hone_model_step {
  hone_kernel run;
  int32_t argument_count;
  const hone_argument* arguments;
  uint64_t arena_bytes;          /* Up to the end of the step's shared scratch. */
  uint64_t thread_scratch_bytes; /* For each thread, after that. */
} hone_model_step;

/* Where the kernels have their copy of an input or output. */
typedef struct hone_crossing {
  uint64_t offset_bytes; /* In the arena. */
  hone_float_form form;
} hone_crossing;

typedef struct hone_model_table {
  hone_model_info info;
  const char* cpu_feature;
  const char* weights;
  uint64_t copied_weight_bytes; /* All or 0: what goes ahead of an arena that the library takes itself. */
  const hone_model_step* steps;
  const hone_crossing*
      crossings;           /* For each input, then each output; null if kernels use the caller's own. */
  uint64_t crossing_bytes; /* Of the arena, up to the end of the last of those. */
} hone_model_table;

/* An instance lies at the start of its arena, where it takes a cache line and then a pointer for each
 * argument of a step. */
typedef struct hone_model hone_model;

/* The generated header states the contracts. */
HONE_LINKAGE uint64_t hone_model_arena_bytes(const hone_model_table* table, int32_t threads);
HONE_LINKAGE hone_status hone_model_create(const hone_model_table* table, int32_t threads, void* arena,
                                           uint64_t arena_bytes, hone_model** created);
HONE_LINKAGE void hone_model_destroy(hone_model* model);
HONE_LINKAGE hone_status hone_model_run(hone_model* model, const void* const* inputs, void* const* outputs,
                                        int32_t first_step, int32_t step_count);

/* The parts of a run, for split.c. Only the first checks its arguments. */
HONE_LINKAGE int hone_model_can_run(const hone_model* model, const void* const* inputs, void* const* outputs,
                                    int32_t first_step, int32_t step_count);
HONE_LINKAGE void hone_model_bring_inputs(hone_model* model, const void* const* inputs);
HONE_LINKAGE void hone_model_run_step(hone_model* model, const void* const* inputs, void* const* outputs,
                                      int32_t number);
HONE_LINKAGE void hone_model_return_outputs(hone_model* model, void* const* outputs);

/* An arena for a caller who brings none, or null. From hosted.c or freestanding.c. */
HONE_LINKAGE void* hone_take_arena(uint64_t bytes);
HONE_LINKAGE void hone_return_arena(void* arena);

#endif
