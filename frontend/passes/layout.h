// Chooses the order in memory of each tensor's dimensions, from access patterns alone.
#pragma once

#include "ir/graph.h"

namespace hone {

// Reorders the dimensions of every stage, and sets Node::order. A stage follows the order in which its main
// operand lies, and the axis along which a product reuses that operand goes last. So convolutions make
// channels last, all that follows keeps them so, and a transposition becomes an exact copy. Inputs and
// outputs keep the model's order.
void choose_layouts(Graph& graph);

// Reorders each constant to suit its reader: reduced dimensions first, and none of extent 1. Equal layers
// then are equal tasks, whichever format they came from. For example, a convolution's weights become [ky, kx,
// channel, filter]. Run it after choose_layouts().
void arrange_constants(Graph& graph);

}  // namespace hone
