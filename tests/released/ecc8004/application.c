/* Runs a model of one input and one output on a grey ramp, in an arena of the application's own. */
#include <stdio.h>
#include <stdlib.h>

#include "enhance.h"

int main(void) {
  const hone_tensor_info* input = enhance_info()->inputs[0];
  const hone_tensor_info* output = enhance_info()->outputs[0];
  const size_t count = (size_t)input->bytes / sizeof(float);
  const uint64_t arena_bytes = enhance_arena_bytes(0);

  float* image = malloc((size_t)input->bytes);
  float* result = malloc((size_t)output->bytes);
  void* arena = malloc((size_t)arena_bytes);
  enhance_instance* model = NULL;
  hone_status status = image && result && (arena || arena_bytes == 0)
                           ? enhance_create(0, arena, arena_bytes, &model)
                           : HONE_NO_RESOURCES;

  if (status == HONE_OK) {
    for (size_t k = 0; k < count; ++k) image[k] = (float)k / (float)count;
    const void* inputs[] = {image};
    void* outputs[] = {result};
    status = enhance_run(model, inputs, outputs);
  }
  if (status == HONE_OK) {
    printf("%s[0] = %f\n", output->name, result[0]);
  } else {
    fprintf(stderr, "the model could not run: status %d\n", status);
  }

  enhance_destroy(model);
  free(arena);
  free(result);
  free(image);
  return status == HONE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
