#pragma once

#include "schedules/program.h"

namespace hone {

// Removes the axes of extent 1 from a flattened nest.
Nest drop_unit_axes(Nest nest);

// Joins neighbouring axes that every access steps through as one, such as the rows and columns of a 1x1
// convolution. The joined axis has fewer tails and fills vectors better.
Nest merge_axes(Nest nest);

}  // namespace hone
