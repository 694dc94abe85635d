#include "schedules/rewrites/merge_axes.h"

#include <utility>

#include "ir/builder.h"
#include "ir/simplify.h"

namespace hone {
namespace {

// Sets an axis to 0 and renumbers those after it. The caller has already updated any extent that grows.
Nest without_axis(Nest nest, int removed) {
  Indices renumbered = first_axes(kBandAxis + 1);
  renumbered[removed] = 0;
  for (int number = removed + 1; number < nest.axis_count(); ++number) renumbered[number] = axis(number - 1);
  nest.axes.erase(nest.axes.begin() + removed);
  nest.spatial_count -= removed < nest.spatial_count ? 1 : 0;
  Simplifier simplify(nest.ranges());
  for (Expr* expr : {&nest.term, &nest.value, &nest.offset}) *expr = simplify(substitute(*expr, renumbered));
  return nest;
}

// A divisor by which some index divides the axis; 0 if there is none that fits its extent.
int64_t divisor_of(const Nest& nest, int number) {
  const int64_t extent = nest.axes[number].extent;
  int64_t found = 0;
  const auto note = [&](const Expr& node) {
    if ((node.op() != Op::Div && node.op() != Op::Mod) || node.dtype() != DType::I32 || node.reads_data())
      return;
    const int64_t divisor = node.arg(1).as_integer().value_or(0);
    if (found == 0 && divisor > 1 && divisor < extent && extent % divisor == 0 &&
        to_affine(node.arg(0)).coefficient_of(number) == 1)
      found = divisor;
  };
  visit(nest.term, note);
  visit(nest.value, note);
  return found;
}

// Two axes step as one if each offset uses them only as (outer * inner's extent + inner) * stride, and
// nothing else, such as a guard, uses either.
bool can_merge(const Nest& nest, int outer) {
  const int inner = outer + 1;
  const auto steps_as_one = [&](const Expr& offset) {
    const Affine form = to_affine(offset);
    return form.is_linear_in(outer) && form.is_linear_in(inner) &&
           form.coefficient_of(outer) == form.coefficient_of(inner) * nest.axes[inner].extent;
  };
  // With the offsets that step as one taken out, neither axis may be left.
  const auto is_free_of_both = [&](const Expr& expr) {
    const Expr rest = rewrite(expr, [&](const Expr& node) -> std::optional<Expr> {
      if (node.op() != Op::Load) return std::nullopt;
      return steps_as_one(node.arg(0)) ? node.with_args({0, node.arg(1)}) : node;
    });
    return !rest.uses_axis(outer) && !rest.uses_axis(inner);
  };
  return inner != nest.spatial_count && steps_as_one(nest.offset) && is_free_of_both(nest.term) &&
         is_free_of_both(nest.value);
}

}  // namespace

Nest drop_unit_axes(Nest nest) {
  for (int number = nest.axis_count() - 1; number >= 0; --number) {
    if (nest.axes[number].extent == 1) nest = without_axis(std::move(nest), number);
  }
  return nest;
}

Nest split_axes(Nest nest) {
  for (int number = 0; number < nest.spatial_count && nest.axis_count() < kBandAxis / 2;) {
    const int64_t divisor = divisor_of(nest, number);
    if (divisor == 0) {
      ++number;
      continue;
    }
    Indices renumbered = first_axes(kBandAxis + 1);
    for (int later = number + 1; later < nest.axis_count(); ++later) renumbered[later] = axis(later + 1);
    renumbered[number] = axis(number) * divisor + axis(number + 1);
    nest.axes[number].extent /= divisor;
    nest.axes.insert(nest.axes.begin() + number + 1, {nest.axes[number].name + "_part", divisor});
    ++nest.spatial_count;
    Simplifier simplify(nest.ranges());
    for (Expr* expr : {&nest.term, &nest.value, &nest.offset})
      *expr = simplify(substitute(*expr, renumbered));
  }
  return nest;
}

Nest merge_axes(Nest nest) {
  for (int outer = nest.axis_count() - 2; outer >= 0; --outer) {
    if (!can_merge(nest, outer)) continue;
    Axis& inner = nest.axes[outer + 1];
    inner = {nest.axes[outer].name + "_" + inner.name, nest.axes[outer].extent * inner.extent};
    nest = without_axis(std::move(nest), outer);
  }
  return nest;
}

}  // namespace hone
