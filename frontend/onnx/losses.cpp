// Lowers ONNX's losses, by which exported models score a text or a label.
#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone {
namespace {

// `logs` is [batch, classes, ...], and the labels are the same without the classes.
Value loss_of(OnnxNode& node, const Value& logs) {
  GraphBuilder& graph = node.graph();
  const Value given = ops::converted(node.input(1), DType::I64);
  const Value counts = ops::map(given, [&](const Expr& label) {
    return node.has("ignore_index") ? !equal(label, node.integer("ignore_index")) : boolean(true);
  });
  const Value labels = ops::where(counts, given, graph.integers({}, {0}));
  const Value zero = graph.reals({}, {0});
  const Value weights =
      ops::where(counts,
                 node.optional_input(2) ? ops::gather(node.input(2), labels, node.input(2).dim(0))
                                        : graph.reals({}, {1}),
                 zero);
  const Value picked =
      ops::squeeze(ops::gather_elements(logs, ops::unsqueeze(labels, {1}), logs.dim(1)), {1});
  Value losses = ops::where(counts, ops::zip(ops::map(picked, Op::Neg), weights, Op::Mul), zero);
  const auto total = [](const Value& x) {
    return ops::reshape(ops::reduce(Reduce::Sum, x, ops::dims_from(x, 0)), {});
  };
  const auto reduction =
      node.choice<std::string>("reduction", {{"mean", "mean"}, {"sum", "sum"}, {"none", "none"}});
  if (reduction == "none") return losses;
  return reduction == "sum" ? total(losses) : ops::zip(total(losses), total(weights), Op::Div);
}

}  // namespace

void add_losses(OnnxOperators& table) {
  table.begin_family("Losses");
  table.add("NegativeLogLikelihoodLoss", [](OnnxNode& node) { return loss_of(node, node.input(0)); });
  table.add("SoftmaxCrossEntropyLoss", [](OnnxNode& node) {
    const Value logs = ops::log_softmax(node.input(0), {1});
    return std::vector{loss_of(node, logs), logs};
  });
}

}  // namespace hone
