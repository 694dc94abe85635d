// Regrouping the axes of a flattened nest, which changes neither the elements nor their order.
// StageForm::merge asks for split_axes() and then merge_axes().
#pragma once

#include "schedules/program.h"

namespace hone {

// Removes the axes of extent 1 from a flattened nest.
Nest drop_unit_axes(Nest nest);

// Splits each spatial axis that is divided by a divisor of its extent, as by a reshape, an upsampling or a
// grouped convolution, so that accesses become linear. For example, x[i / 2] over i: 8 becomes x[i] over i: 4
// and i_part: 2.
Nest split_axes(Nest nest);

// Joins neighbouring axes that every access steps through as one, such as the rows and columns of a 1x1
// convolution. The joined axis has fewer tails and fills vectors better. A spatial axis never joins a reduced
// one.
Nest merge_axes(Nest nest);

}  // namespace hone
