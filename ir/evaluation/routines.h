// What the routines of a graph mean, in the plainest code. It shares nothing with runtime/routines.c.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace hone {

// The results of a call of the kind Routine in this graph, from the dense elements of its operands. Throws
// InputError, with the call's message, where a run would end with a fault.
std::vector<Bytes> evaluate_routine(const Graph& graph, const GraphCall& call,
                                    const std::vector<Bytes>& operands);

}  // namespace hone
