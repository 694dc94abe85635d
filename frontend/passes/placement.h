// Which stages are written straight into an output or a concatenation, so that those need no copies.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "ir/model.h"

namespace hone {

struct Location {
  Address address;
  Shape strides;
};

struct Placements {
  std::vector<Memory> memories;
  std::vector<std::optional<Location>> homes;  // For each node that must lie in a given place.
  std::vector<bool> is_filled_by_operands;  // For each node: once its operands are in their homes, so is it.
};

Placements place_in_wholes(const Graph& graph);

// Adds a memory that just holds the tensor.
Location add_memory(std::vector<Memory>& memories, const Tensor& tensor, Memory memory);

}  // namespace hone
