// Most tiles of a padded stencil lie clear of the padding. They get code without guards; the rest keep them.
//
// A stencil of 3 taps on a row of 32, padded by 1, guards its load with x + k - 1 >= 0 and 32 - x - k >= 0.
// For a tile of 8 that starts at x0, the worst cases are x0 - 1 >= 0 and 23 - x0 >= 0. So the tiles at 8 and
// 16 are interior, and those at 0 and 24 are not.
#pragma once

#include <vector>

#include "schedules/program.h"

namespace hone {

struct Interior {
  // The conditions that hold throughout an interior tile. In each `slack`, a spatial axis stands for the
  // tile's first index: the tile is interior if none of them is negative.
  std::vector<Guard> guards;
  double share = 1;  // Roughly the fraction of the tiles that are interior.
  // Whether a guard remains to be tested at run time even there, because no tile is clear of it.
  bool keeps_guards = false;
};

Interior interior_of(const Nest& nest, const Tiling& tiling);

}  // namespace hone
