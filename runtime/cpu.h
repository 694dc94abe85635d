/* Detection of a CPU's features. The runner reports them, and a compiled library checks its own before it
   runs a kernel. */
#ifndef HONE_CPU_H
#define HONE_CPU_H

#include "linkage.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether this CPU, with its operating system, runs code that needs a feature of instruction_sets.def. */
HONE_LINKAGE int hone_cpu_has(const char* feature);

/* The features that a CPU of this architecture may have, counted from 0; null after the last. */
HONE_LINKAGE const char* hone_cpu_feature(unsigned number);

#ifdef __cplusplus
}
#endif
#endif
