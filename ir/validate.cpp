#include "ir/validate.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ir/bounds.h"
#include "ir/limits.h"
#include "ir/text/lexer.h"
#include "ir/text/printer.h"
#include "support/error.h"

namespace hone {
namespace {

void validate_name(std::string_view name) {
  if (!is_free_name(name)) {
    throw InputError("'{}' cannot be a name; use letters, digits and _, and no word of the language", name);
  }
}

void validate_range(const Tensor& input) {
  if (input.range) {
    const auto [lo, hi] = *input.range;
    const Interval limits = limits_of(input.dtype);
    const bool fits = is_float(input.dtype)
                          ? std::isfinite(static_cast<float>(std::max(-lo, hi)))
                          : lo >= static_cast<double>(limits.lo) && hi <= static_cast<double>(limits.hi);
    if (!std::isfinite(lo) || !std::isfinite(hi) || lo > hi || !fits) {
      throw InputError("the range of '{}' must run from a lower to a higher finite {} value", input.name,
                       short_name(input.dtype));
    }
  }
}

void validate_rank(const Task& task, const Tensor& stage, const Expr& access) {
  if (access.id() >= std::ssize(task.tensors))
    throw InputError("'{}' reads a tensor of another task", stage.name);
  const Tensor& source = task.tensors[access.id()];
  if (access.args().size() != source.shape.size()) {
    throw InputError("'{}' has {} dimension(s) but '{}' reads it with {} index(es)", source.name,
                     source.rank(), stage.name, access.args().size());
  }
}

void validate_read(const Task& task, const Tensor& stage, const Expr& access, Bounds& bounds) {
  const Tensor& source = task.tensors[access.id()];
  for (int dim = 0; dim < source.rank(); ++dim) {
    const Interval reached = bounds.of(access.arg(dim));
    if (!indices_of(source.shape[dim]).contains(reached)) {
      throw InputError(
          "index out of range: in '{}', index {} of {} runs from {} to {}, but that dimension has 0 to {}; "
          "correct the extents, or guard the read with select() or clamp()",
          stage.name, dim + 1, to_text(access, task, stage), reached.lo, reached.hi, source.shape[dim] - 1);
    }
  }
}

// Checks each arm of a select under its condition, and skips an arm that is never taken. Arithmetic on axes
// alone must fit i32; arithmetic on data may wrap.
void validate_body(const Task& task, const Tensor& stage, const Expr& expr, Bounds& bounds) {
  if (expr.op() == Op::Select) {
    validate_body(task, stage, expr.arg(0), bounds);
    for (const bool truth : {true, false}) {
      const int64_t impossible = truth ? 0 : 1;
      if (bounds.of(expr.arg(0)) == Interval{impossible, impossible}) continue;
      Bounds arm = bounds.assuming(expr.arg(0), truth);
      validate_body(task, stage, expr.arg(truth ? 1 : 2), arm);
    }
    return;
  }
  for (const Expr& arg : expr.args()) validate_body(task, stage, arg, bounds);
  if (expr.op() == Op::Read) validate_read(task, stage, expr, bounds);
  if (expr.dtype() == DType::I32 && !expr.reads_data() && bounds.may_overflow(expr)) {
    throw InputError("in '{}', {} can overflow i32; convert an operand with i64(...)", stage.name,
                     to_text(expr, task, stage));
  }
}

void validate_stage(const Task& task, const Tensor& stage) {
  Shape reduced;
  for (size_t k = 0; k < stage.axes.size(); ++k) {
    const Axis& each = stage.axes[k];
    validate_name(each.name);
    if (std::ranges::count(stage.axes, each.name, &Axis::name) > 1) {
      throw InputError("'{}' has two axes named '{}'; rename one", stage.name, each.name);
    }
    if (k >= stage.shape.size()) reduced.push_back(each.extent);
  }
  validate_shape(fmt::format("the reduction in {}", stage.name), reduced);
  if (stage.iterations() > kMaxStageIterations) {
    throw InputError("'{}' takes over {} steps, Hone's limit; split the work", stage.name,
                     kMaxStageIterations);
  }
  if (stage.reduce != Reduce::None && (stage.dtype == DType::Bool || reduced.empty())) {
    throw InputError("a reduction takes numbers and at least one axis, which '{}' lacks", stage.name);
  }
  if (stage.body.depth() > kMaxExprDepth || stage.body.size() > kMaxExprSize) {
    throw InputError("'{}' is nested over {} deep or has over {} terms; split it into several stages",
                     stage.name, kMaxExprDepth, kMaxExprSize);
  }
  if (std::cmp_greater(std::bit_width(stage.body.axis_mask()), stage.axes.size())) {
    throw InputError("'{}' uses an axis of another stage", stage.name);
  }
  for (const Expr& access : find_all(stage.body, Op::Read)) validate_rank(task, stage, access);
  Bounds bounds(ranges_of(stage.axes));
  validate_body(task, stage, stage.body, bounds);
}

}  // namespace

void validate_shape(std::string_view name, const Shape& shape) {
  if (shape.size() > kMaxRank)
    throw InputError("'{}' has {} axes; the limit is {}", name, shape.size(), kMaxRank);
  int64_t elements = 1;
  for (const int64_t extent : shape) {
    if (extent < 1) throw InputError("'{}' has the extent {}; extents start at 1", name, extent);
    if (extent > kMaxElements / elements) {
      throw InputError("the shape [{}] of '{}' overflows the limit of {} elements; split the tensor",
                       fmt::join(shape, ", "), name, kMaxElements);
    }
    elements *= extent;
  }
}

void validate_strides(const Tensor& tensor) {
  if (tensor.strides.empty()) return;
  const bool in_range =
      std::ranges::all_of(tensor.strides, [](int64_t s) { return s >= 1 && s <= kMaxElements; });
  if (tensor.strides.size() != tensor.shape.size() || !in_range || tensor.storage_elements() > kMaxElements) {
    throw InputError("'{}' needs one positive stride for each dimension, spanning at most {} elements",
                     tensor.name, kMaxElements);
  }
  if (tensor.is_input()) return;
  // From the innermost dimension out, each stride must clear all that the dimensions inside it span.
  int64_t span = 1;
  for (int dim = tensor.rank() - 1; dim >= 0; --dim) {
    if (tensor.role != Role::Output || (tensor.shape[dim] > 1 && tensor.strides[dim] < span))
      throw InputError("'{}' cannot have these strides; an output's rows may lie apart, but in order",
                       tensor.name);
    span += (tensor.shape[dim] - 1) * tensor.strides[dim];
  }
}

void validate_next_tensor(const Task& task, const Tensor& tensor) {
  if (task.tensors.size() >= kMaxTensorsPerTask) {
    throw InputError("a task has at most {} tensors; split it", kMaxTensorsPerTask);
  }
  validate_name(tensor.name);
  if (std::ranges::count(task.tensors, tensor.name, &Tensor::name) > 0) {
    throw InputError("'{}' is defined twice; rename one", tensor.name);
  }
  validate_shape(tensor.name, tensor.shape);
  validate_strides(tensor);
  if (tensor.is_input()) {
    validate_range(tensor);
  } else {
    validate_stage(task, tensor);
  }
}

void validate_whole(const Task& task) {
  if (task.outputs().empty()) throw InputError("task '{}' has no output; mark a stage as one", task.name);
  std::vector<bool> is_read(task.tensors.size());
  std::vector<int> chain_depth(task.tensors.size());
  for (const int position : task.stages()) {
    const Expr& body = task.tensors[position].body;
    for (const Expr& access : find_all(body, Op::Read)) {
      is_read[access.id()] = true;
      chain_depth[position] = std::max(chain_depth[position], chain_depth[access.id()]);
    }
    chain_depth[position] += body.depth();
    if (chain_depth[position] > kMaxChainDepth) {
      throw InputError("the stages of '{}' nest over {} deep in all; split the task", task.name,
                       kMaxChainDepth);
    }
  }
  for (const int position : task.stages()) {
    if (const Tensor& stage = task.tensors[position]; stage.role == Role::Temporary && !is_read[position]) {
      throw InputError("nothing reads '{}'; remove it or make it an output", stage.name);
    }
  }
}

}  // namespace hone
