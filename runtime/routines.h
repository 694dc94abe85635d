/* The steps of a model that are no kernels. ir/routine.h says what each means, and what its arguments are. */
#ifndef HONE_ROUTINES_H
#define HONE_ROUTINES_H

#include "abi.h"
#include "linkage.h"

enum { HONE_JUMP = -1 };

/* Gives a hone_status, or HONE_JUMP to go on at its step's target. */
typedef int32_t hone_routine(void* const* buffers, const int64_t* parameters);

/* With their parameters. */
HONE_LINKAGE hone_routine hone_rank;     /* rows, n, k, whether the keys are floats */
HONE_LINKAGE hone_routine hone_find;     /* n */
HONE_LINKAGE hone_routine hone_suppress; /* batch, classes, n, k */
HONE_LINKAGE hone_routine hone_scatter;  /* m, a row's bytes, a Reduce of ir/task.h, whether it has floats */
HONE_LINKAGE hone_routine hone_pack;     /* an element's bytes, the rank, the capacities */
HONE_LINKAGE hone_routine hone_unpack;   /* the same */
HONE_LINKAGE hone_routine hone_require;  /* a Fault */
HONE_LINKAGE hone_routine hone_copy_tensor; /* bytes */
HONE_LINKAGE hone_routine hone_jump;
HONE_LINKAGE hone_routine hone_jump_unless;
HONE_LINKAGE hone_routine hone_begin_turn; /* the rows of a turn */
HONE_LINKAGE hone_routine hone_end_turn;
HONE_LINKAGE hone_routine hone_point; /* a row's bytes, the rows of a turn, the last row to start at */

#endif
