#include "schedules/long_sums.h"

#include <algorithm>
#include <cmath>

#include "schedules/loops.h"

namespace hone {
namespace {

// A plain sum is mostly a mean, whose error a later subtraction magnifies, and it waits for memory anyway.
// In a sum of products a carry takes the place of multiply-adds.
constexpr int64_t kTermsInRun = 32;
constexpr int64_t kProductsInRun = 512;

bool multiplies_data(const Expr& term) {
  return term.op() == Op::Dot || std::ranges::any_of(find_all(term, Op::Mul), [](const Expr& product) {
           return is_float(product.dtype()) && std::ranges::all_of(product.args(), &Expr::reads_data);
         });
}

// A divisor of `turns`, if one is near `most`, which spares the inner loop a bound of its own.
int64_t even_share(int64_t turns, int64_t most) {
  for (int64_t share = most; 2 * share > most; --share) {
    if (turns % share == 0) return share;
  }
  return most;
}

}  // namespace

// The carry goes in the innermost loop that makes an accumulator take more than a run of terms. A sum of up
// to two runs goes without.
std::optional<Carry> carry_in(const Nest& nest, const Tiling& tiling) {
  if (nest.reduce != Reduce::Sum || !is_float(nest.term.dtype())) return std::nullopt;
  const int64_t run = multiplies_data(nest.term) ? kProductsInRun : kTermsInRun;
  std::optional<Carry> carry;
  int64_t terms = tile_size(nest, tiling).steps;  // In one turn of the loop along axis k.
  for (int k = nest.axis_count() - 1; k >= nest.spatial_count; --k) {
    const AxisLoops loops = loops_of(nest, tiling, k);
    if (!carry && loops.tiles > 1 && terms * loops.tiles > run)
      carry = {k, even_share(loops.whole_tiles(), std::max<int64_t>(run / terms, 1))};
    terms *= loops.tiles;
  }
  return terms > 2 * run ? carry : std::nullopt;
}

Expr dropped_by_adding(const Expr& total, const Expr& part) {
  const Expr sum = total + part;
  return select(apply(Op::Abs, {sum}) < HUGE_VAL, part - (sum - total), 0.0);
}

}  // namespace hone
