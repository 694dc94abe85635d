#ifndef HONE_CPU_H
#define HONE_CPU_H

#include "linkage.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether this CPU, with its operating system, runs code that needs `feature`: "sse4", "avx2" (with FMA and
   F16C), "avx512" (F, CD, BW, DQ and VL), "vnni", "neon" or "dot" (Arm64), or "neon32" (Armv7). */
HONE_LINKAGE int hone_cpu_has(const char* feature);

#ifdef __cplusplus
}
#endif
#endif
