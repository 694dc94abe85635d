// Most tiles of a padded stencil lie clear of the padding. They get code without guards; the rest keep them.
#pragma once

#include <vector>

#include "schedules/program.h"

namespace hone {

struct Interior {
  // The conditions that hold throughout an interior tile. In each `slack`, a spatial axis stands for the
  // tile's first index: the tile is interior if none of them is negative.
  std::vector<Guard> guards;
  double share = 1;  // Roughly how many of the tiles are.
  // Whether a guard remains to be tested at run time even there, because no tile is clear of it.
  bool keeps_guards = false;
};

Interior interior_of(const Nest& nest, const Tiling& tiling);

}  // namespace hone
