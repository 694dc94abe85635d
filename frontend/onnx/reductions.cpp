// Lowers ONNX's matrix products, reductions, ArgMax, ArgMin and CumSum.
#include "frontend/ops/reductions.h"

#include <cmath>

#include "frontend/onnx/node.h"
#include "frontend/ops/einsum.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"

namespace hone {
namespace {

using Reduction = std::function<Value(const Value&, const Shape&)>;

Value gemm(OnnxNode& node) {
  node.ignore("broadcast");
  const auto operand = [&](size_t number, const char* transposes) {
    Value matrix = node.input(number);
    require(matrix.rank() == 2 || (number == 0 && matrix.rank() > 0), "it takes matrices, not [{}]",
            fmt::join(matrix.shape, ", "));
    if (!node.flag(transposes) || matrix.rank() == 1) return matrix;
    Shape order = ops::dims_from(matrix, 0);
    std::swap(order[matrix.dim(-2)], order[matrix.dim(-1)]);
    return ops::transpose(matrix, order);
  };
  const auto scaled = [](const Value& x, double factor) {
    return factor == 1 ? x : ops::map(x, [&](const Expr& value) { return value * factor; });
  };
  const Value a = operand(0, "transA");
  const Value product = scaled(ops::matmul(a, operand(1, "transB")), node.real("alpha", 1));
  const double beta = node.real("beta", 1);
  const std::optional<Value> c = node.optional_input(2);
  return c && beta != 0 ? ops::zip(product, scaled(*c, beta), Op::Add) : product;
}

// Handles the attributes that all Reduce operators share. No axes means all, unless noop_with_empty_axes is
// set.
void add_reduction(OnnxOperators& table, const std::string& name, const Reduction& reduction) {
  table.add(name, [=](OnnxNode& node) {
    const Value x = node.input(0);
    Shape dims = node.integers_from("axes", 1, Shape());
    if (!node.flag("noop_with_empty_axes") && dims.empty()) dims = ops::dims_from(x, 0);
    const Value result = reduction(x, dims);
    return node.flag("keepdims", true) || dims.empty() ? result : ops::squeeze(result, dims);
  });
}

Value index_of(OnnxNode& node, Reduce extreme) {
  const Value x = node.input(0);
  const int dim = x.dim(node.integer("axis", 0));
  const Value indices =
      ops::converted(ops::index_of(extreme, x, dim, node.flag("select_last_index")), DType::I64);
  return node.flag("keepdims", true) ? indices : ops::squeeze(indices, {dim});
}

Value running_total(Reduce kind, OnnxNode& node) {
  const Value x = node.input(0);
  return ops::running_total(kind, x, x.dim(node.input(1).integer("its axis")), node.flag("exclusive"),
                            node.flag("reverse"));
}

// Each sum is taken relative to the greatest element so far, so that none overflows.
Value running_log_sum_exp(OnnxNode& node) {
  const Value x = node.input(0);
  const int dim = x.dim(node.integer("axis", 0));
  const Value shifts = ops::map(ops::running_total(Reduce::Max, x, dim, false, false), [](const Expr& most) {
    return select(apply(Op::Abs, {most}) < INFINITY, most, 0);
  });
  const Value sums = node.graph().reduce(Reduce::Sum, x.shape, {x.shape[dim]}, [&](Indices at) {
    const Expr step = at.back();
    at.pop_back();
    const Expr shift = shifts[at];
    const Expr is_before = step <= std::exchange(at[dim], step);
    return select(is_before, apply(Op::Exp, {x[at] - shift}), 0);
  });
  return ops::zip(sums, shifts,
                  [](const Expr& sum, const Expr& shift) { return apply(Op::Log, {sum}) + shift; });
}

Value grouped_matmul(OnnxNode& node) {
  const Value x = node.input(0);
  const Value weights = node.flag("transB") ? ops::transpose(node.input(1), {0, 2, 1}) : node.input(1);
  const Value groups = node.input(2);
  require(x.rank() == 2 && weights.rank() == 3 && groups.rank() == 2 && x.shape[1] == weights.shape[1] &&
              x.shape[0] == groups.shape[0],
          "its inputs do not fit each other");
  const Value sums = node.graph().reduce(
      Reduce::Sum, {x.shape[0], groups.shape[1], weights.shape[2]}, {x.shape[1]}, [&](const Indices& at) {
        return x[{at[0], at[3]}] *
               weights[{ops::checked_index(groups[{at[0], at[1]}], weights.extent(0)), at[3], at[2]}];
      });
  return node.optional_input(3)
             ? ops::zip(sums, ops::gather(node.input(3), groups, node.input(3).dim(0)), Op::Add)
             : sums;
}

}  // namespace

void add_reductions(OnnxOperators& table) {
  table.begin_family("Products");
  table.add("Gemm", gemm);
  table.add("MatMul", [](OnnxNode& node) { return ops::matmul(node.input(0), node.input(1)); });
  table.add("GroupedMatMul", grouped_matmul);
  table.add("Einsum", [](OnnxNode& node) { return ops::einsum(node.text("equation"), node.inputs()); });

  table.begin_family("Reductions");
  add_reduction(table, "ReduceSum", std::bind_front(ops::reduce, Reduce::Sum));
  add_reduction(table, "ReduceMax", std::bind_front(ops::reduce, Reduce::Max));
  add_reduction(table, "ReduceMin", std::bind_front(ops::reduce, Reduce::Min));
  add_reduction(table, "ReduceProd", std::bind_front(ops::reduce, Reduce::Product));
  add_reduction(table, "ReduceMean", ops::mean);
  add_reduction(table, "ReduceSumSquare", ops::sum_of_squares);
  add_reduction(table, "ReduceLogSumExp", ops::log_sum_exp);
  add_reduction(table, "ReduceL1", [](const Value& x, const Shape& dims) {
    return ops::reduce(Reduce::Sum, ops::map(x, Op::Abs), dims);
  });
  add_reduction(table, "ReduceL2", [](const Value& x, const Shape& dims) {
    return ops::map(ops::sum_of_squares(x, dims), Op::Sqrt);
  });
  add_reduction(table, "ReduceLogSum", [](const Value& x, const Shape& dims) {
    return ops::map(ops::reduce(Reduce::Sum, x, dims), Op::Log);
  });
  table.add("ArgMax", [](OnnxNode& node) { return index_of(node, Reduce::Max); });
  table.add("ArgMin", [](OnnxNode& node) { return index_of(node, Reduce::Min); });
  table.add("CumSum", std::bind_front(running_total, Reduce::Sum));
  table.add("CumProd", std::bind_front(running_total, Reduce::Product));
  table.add("LogCumSumExp", running_log_sum_exp);
}

}  // namespace hone
