// Which stages are written straight into an output or a concatenation, so that those need no copies.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "ir/model.h"

namespace hone {

// Where a tensor's first element lies, and its strides in elements.
struct Location {
  Address address;
  Shape strides;
};

struct Placements {
  std::vector<std::optional<Location>> homes;  // For each node that must lie in a given place.
  std::vector<bool> is_filled_by_operands;  // For each node: once its operands are in their homes, so is it.
};

// Gives a home to each output, each concatenation and its parts, and to the stages that reach those through
// exact copies or dense reshapes. Run it after the layouts are chosen. `outputs` has the place of each of the
// graph's, and new memories are appended to `memories`.
Placements place_in_wholes(const Graph& graph, const std::vector<Location>& outputs,
                           std::vector<Memory>& memories);

// Appends `memory`, sized to just hold the tensor, and gives the tensor's dense location at its start.
Location add_memory(std::vector<Memory>& memories, const Tensor& tensor, Memory memory);

}  // namespace hone
