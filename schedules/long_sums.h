// How a long sum of floats keeps its accuracy. One chain of n terms may be off by n roundings, which for the
// mean of a bright picture is more than its contrast. So an accumulator only ever takes a short run of terms,
// and is then carried into a total by Kahan's compensated addition. The error no longer grows with n.
//
//   for each run:
//     for each term of the run: accumulator += term
//     total, accumulator = total + accumulator, dropped_by_adding(total, accumulator)
//   result = total + accumulator
#pragma once

#include <optional>

#include "schedules/plan.h"

namespace hone {

// Where a tile's accumulators are carried: after so many turns of the loop along a reduced axis.
struct Carry {
  int axis_number = 0;
  int64_t turns = 1;
};

// Nothing for a reduction that is short, or no sum of floats.
std::optional<Carry> carry_in(const Nest& nest, const Tiling& tiling);

// What rounding `total + part` drops, to start the next part with. 0 once the sum is not finite.
Expr dropped_by_adding(const Expr& total, const Expr& part);

}  // namespace hone
