// The pass that removes constant multiplications after a float convolution or matrix product.
#pragma once

#include "ir/graph.h"

namespace hone {

// Takes the constant scales and shifts that follow a convolution or a product, such as a batch
// normalisation's, into its weights and one bias. Stages whose values change lose their names.
void fold_scales(Graph& graph);

}  // namespace hone
