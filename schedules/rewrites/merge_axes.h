#pragma once

#include "schedules/program.h"

namespace hone {

// Removes the axes of extent 1 from a flattened nest.
Nest drop_unit_axes(Nest nest);

// Splits each spatial axis that is divided by a divisor of its extent, as by a reshape, an upsampling or a
// grouped convolution, so that accesses become linear.
Nest split_axes(Nest nest);

// Joins neighbouring axes that every access steps through as one, such as the rows and columns of a 1x1
// convolution. The joined axis has fewer tails and fills vectors better.
Nest merge_axes(Nest nest);

}  // namespace hone
