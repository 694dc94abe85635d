// Turns the calls of a graph into steps: routines, and bodies with the jumps around them.
#pragma once

#include <functional>

#include "frontend/passes/open_rows.h"
#include "frontend/passes/placement.h"

namespace hone {

// Appends the steps of a body, which finds its inputs and puts its outputs at these places.
using AddBody = std::function<void(const Graph& body, const std::vector<Location>& inputs,
                                   const std::vector<Location>& outputs)>;

// Appends its steps. `results` are dense; of a Keep, they are its states. A Scatter whose result lies
// where its target does works in place.
void add_call(const Graph& graph, const GraphCall& call, const std::vector<Location>& operands,
              const std::vector<Location>& results, const AddBody& add_body, Model& model);

// Puts the last step in that loop, with `count` where the number of rows is. Gives the step's new number.
size_t repeat_last_step(const RowLoop& loop, Address count, Model& model);

}  // namespace hone
