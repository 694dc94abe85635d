#include "schedules/rewrites/rewrites.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/builder.h"
#include "ir/limits.h"
#include "ir/targets/target.h"
#include "schedules/rewrites/dots.h"
#include "schedules/rewrites/operand_copies.h"
#include "schedules/rewrites/tables.h"
#include "schedules/rewrites/winograd.h"

namespace hone {
namespace {

// Cuts the first reduced axis that has at least `parts` steps into slices, reduces them apart, and combines
// them, as Halide's rfactor does. That gives threads work where there are few outputs, and keeps a long
// reduction's operands in cache. Steps past the end of the axis contribute the reduction's identity.
//
//   partial[part, i] = sum(k: slice) term(i, part * slice + k)
//   stage[i]         = sum(part) partial[part, i]
std::optional<Tensor> split_reduction(const Tensor& stage, int parts, const std::string& key,
                                      RewrittenTask& into) {
  const auto first_reduced = stage.axes.begin() + stage.rank();
  const auto cut =
      std::find_if(first_reduced, stage.axes.end(), [&](const Axis& each) { return each.extent >= parts; });
  if (parts < 2 || cut == stage.axes.end() || element_count(stage.shape) > kMaxElements / parts)
    return std::nullopt;
  const int cut_number = static_cast<int>(cut - stage.axes.begin());
  const int64_t slice = ceil_div(cut->extent, parts);

  // The part comes first, so every other axis moves up by one.
  Indices moved = first_axes(stage.axes.size() + 1);
  moved.erase(moved.begin());
  moved[cut_number] = axis(0) * slice + moved[cut_number];
  const Expr term = select(moved[cut_number] < cut->extent, substitute(stage.body, moved),
                           identity_of(stage.reduce, stage.dtype));

  const std::vector<Axis> spatial(stage.axes.begin(), first_reduced);
  std::vector<Axis> reduced(first_reduced, stage.axes.end());
  reduced[cut_number - stage.rank()].extent = slice;
  std::vector<Axis> with_part = spatial;
  with_part.insert(with_part.begin(), {"part", parts});
  const int partial = into.add(make_stage(stage.name, with_part, term, stage.reduce, reduced), key, "part");

  Indices at = first_axes(spatial.size());
  at.insert(at.begin(), axis(stage.rank()));
  return make_stage(stage.name, spatial, read(partial, stage.dtype, at), stage.reduce, {with_part[0]});
}

}  // namespace

int RewrittenTask::add(Tensor helper, const std::string& stage, const std::string& suffix) {
  helper.name += "." + suffix;
  task.tensors.push_back(std::move(helper));
  stages.push_back(stage + "_" + suffix);
  return static_cast<int>(stages.size()) - 1;
}

Shape padded_strides(const Shape& shape, size_t rows) {
  const int64_t line = kCacheLineBytes / bytes_of(DType::F32);
  Shape strides = dense_strides(shape);
  strides[rows] = (ceil_div(strides[rows], line) | 1) * line;
  for (size_t dim = rows; dim-- > 0;) strides[dim] = strides[dim + 1] * shape[dim + 1];
  return strides;
}

RewrittenTask apply_rewrites(const Task& task, const Structure& requested) {
  RewrittenTask result{.task = {.precision = task.precision}};
  std::vector<int> positions;
  int stage_count = 0;
  for (Tensor tensor : task.tensors) {
    const std::string key = tensor.is_input() ? "" : fmt::format("s{}", stage_count++);
    tensor.body = rewrite_reads(tensor.body, [&](const Expr& access) {
      return read(positions[access.id()], access.dtype(), access.args());
    });
    if (const auto request = requested.find(key); request != requested.end()) {
      const StageForm& form = request->second;
      const Role role = tensor.role;
      const Shape strides = tensor.strides;
      if (auto transformed = winograd(tensor, form.winograd, key, result)) {
        tensor = *std::move(transformed);
        result.applied[key].winograd = form.winograd;
      } else if (auto combined = split_reduction(tensor, form.split, key, result)) {
        tensor = *std::move(combined);
        result.applied[key].split = form.split;
      } else if (auto paired = with_dot_operands(tensor, form.dot, key, result)) {
        tensor = *std::move(paired);
        result.applied[key].dot = form.dot;
      } else if (auto copying =
                     form.copies_operand ? with_copied_operand(tensor, key, result) : std::nullopt) {
        tensor = *std::move(copying);
        result.applied[key].copies_operand = true;
      } else if (auto looking = form.table ? with_table(tensor, key, result) : std::nullopt) {
        tensor = *std::move(looking);
        result.applied[key].table = true;
      }
      tensor.role = role;
      tensor.strides = strides;
    }
    positions.push_back(static_cast<int>(result.stages.size()));
    result.task.tensors.push_back(std::move(tensor));
    result.stages.push_back(key);
  }
  return result;
}

}  // namespace hone
