/* Copies between the caller's tensors, whose floats are float32, and a library's own, whose floats may have
 * 16 bits. */
#ifndef HONE_COPY_H
#define HONE_COPY_H

#include <stddef.h>

#include "abi.h"
#include "half.h"

/* Every Arm64 converts whole vectors, and this loop compiles to that. A finite value stays finite. */
static inline void hone_make_halves(void* to, const float* from, size_t count) {
  for (size_t k = 0; k < count; ++k) {
#ifdef __aarch64__
    const float size = __builtin_fabsf(from[k]);
    ((__fp16*)to)[k] =
        size > 65504 && size < __builtin_inff() ? __builtin_copysignf(65504, from[k]) : from[k];
#else
    ((uint16_t*)to)[k] = hone_half_from(from[k]);
#endif
  }
}

/* In all of these, bytes count the caller's side. No memcpy: a freestanding library has none. */
static inline void hone_copy_in(char* own, const char* callers, size_t bytes, hone_float_form form) {
  const float* floats = (const float*)callers;
  if (form == HONE_AS_IS) {
    for (size_t k = 0; k < bytes; ++k) own[k] = callers[k];
  } else if (form == HONE_AS_HALF) {
    hone_make_halves(own, floats, bytes / sizeof(float));
  } else {
    for (size_t k = 0; k < bytes / sizeof(float); ++k) ((uint16_t*)own)[k] = hone_bfloat_from(floats[k]);
  }
}

static inline void hone_copy_out(char* callers, const char* own, size_t offset, size_t bytes,
                                 hone_float_form form) {
  float* floats = (float*)(callers + offset);
  const uint16_t* narrow = (const uint16_t*)(own + offset / 2);
  if (form == HONE_AS_IS) {
    for (size_t k = offset; k < offset + bytes; ++k) callers[k] = own[k];
  } else if (form == HONE_AS_HALF) {
    for (size_t k = 0; k < bytes / sizeof(float); ++k) floats[k] = hone_float_from(narrow[k]);
  } else {
    for (size_t k = 0; k < bytes / sizeof(float); ++k) floats[k] = hone_float_from_bfloat(narrow[k]);
  }
}

/* The elements from `first` on, along the dimensions from `dim` on. What lies between them is left as it is.
 */
static inline void hone_copy_rows(char* callers, const char* own, const hone_tensor_info* tensor, int32_t dim,
                                  int64_t first, hone_float_form form) {
  static const int64_t bytes_of[] = {4, 8, 4, 2, 1, 1, 1, 2}; /* By hone_dtype. */
  int64_t count = 1;
  int32_t dense_from = tensor->rank;
  while (dense_from > dim && tensor->strides[dense_from - 1] == count) count *= tensor->shape[--dense_from];
  if (dense_from == dim)
    hone_copy_out(callers, own, (size_t)(first * bytes_of[tensor->dtype]),
                  (size_t)(count * bytes_of[tensor->dtype]), form);
  for (int64_t k = 0; dense_from > dim && k < tensor->shape[dim]; ++k)
    hone_copy_rows(callers, own, tensor, dim + 1, first + k * tensor->strides[dim], form);
}

#endif
