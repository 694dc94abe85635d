#include "ir/evaluation/exactness.h"

#include <algorithm>

namespace hone {

// The freedom has three sources: a reduction may be reordered, a product may fuse with a sum, and a function
// may be approximated.
bool rounds_freely(const Tensor& stage) {
  bool is_free = is_float(stage.dtype) && (stage.reduce == Reduce::Sum || stage.reduce == Reduce::Product);
  // A read may be of a product, once its stage is inlined.
  const auto may_fuse = [](const Expr& term) {
    return term.op() == Op::Mul || term.op() == Op::Read || term.op() == Op::Select;
  };
  visit(stage.body, [&](const Expr& node) {
    if (!is_float(node.dtype())) return;
    const bool adds = node.op() == Op::Add || node.op() == Op::Sub;
    // A GPU's quotient may be an ulp or two off.
    is_free = is_free || node.op() == Op::Div || node.op() >= Op::Sqrt ||
              (adds && std::ranges::any_of(node.args(), may_fuse));
  });
  return is_free;
}

int64_t steps_allowed(const Task& task, const Tensor& output) {
  return is_narrow(output.dtype) && std::ranges::any_of(task.tensors, rounds_freely) ? 1 : 0;
}

}  // namespace hone
